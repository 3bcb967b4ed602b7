#include "support.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace {

/// Calls `use` with a value of the C++ type of each part of a number.
template <typename Use>
auto with_part(Type type, const Use& use) {
  switch (real_of(type)) {
    case CUDA_R_16F: return use(__half{});
    case CUDA_R_16BF: return use(__nv_bfloat16{});
    case CUDA_R_32F: return use(float{});
    case CUDA_R_8I: return use(int8_t{});
    case CUDA_R_32I: return use(int32_t{});
    default: return use(double{});
  }
}

size_t size_of(Type type) {
  return with_part(type, [](auto part) { return sizeof part; }) * (is_complex(type) ? 2 : 1);
}

void store(Type type, void* to, Number value) {
  with_part(type, [&]<typename Part>(Part) {
    const auto narrow = [](double part) -> Part {
      if constexpr (std::is_integral_v<Part>) {
        using Limits = std::numeric_limits<Part>;
        return std::isnan(part) ? 77 : std::clamp<double>(std::nearbyint(part), Limits::min(), Limits::max());
      } else {
        return static_cast<Part>(part);
      }
    };
    const Part parts[] = {narrow(value.real()), narrow(value.imag())};
    std::memcpy(to, parts, size_of(type));
  });
}

Number load(Type type, const void* from) {
  return with_part(type, [&]<typename Part>(Part) {
    const auto* const parts = static_cast<const Part*>(from);
    return Number{static_cast<double>(parts[0]), is_complex(type) ? static_cast<double>(parts[1]) : 0};
  });
}

std::shared_ptr<void> managed(size_t bytes) {
  void* memory = nullptr;
  EXPECT_EQ(cudaMallocManaged(&memory, bytes + 1), cudaSuccess);
  return {memory, cudaFree};
}

/// A vector lies like a row of a matrix.
Dense as_row(const Dense& column, int increment) {
  return {1, column.rows, [&](int, int j) { return column(increment < 0 ? column.rows - 1 - j : j, 0); }};
}

}  // namespace

bool is_complex(Type type) { return type == CUDA_C_32F || type == CUDA_C_64F || type == CUDA_C_8I; }

Type real_of(Type type) {
  return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type == CUDA_C_8I ? CUDA_R_8I : type;
}

Dense random(Type type, int rows, int columns) { return Dense::random(rows, columns, is_complex(type)); }

Number factor(Type type, double re, double im) { return {re, is_complex(type) ? im : 0}; }

double tolerance(Type type) { return real_of(type) == CUDA_R_64F ? 1e-12 : 1e-4; }

Placed::Placed(Type type, const Dense& values, int gap)
    : type_(type), rows_(values.rows), columns_(values.columns), leading_(values.rows + gap) {
  const size_t size = size_of(type);
  memory_ = managed(size * leading_ * columns_);
  char* next = *this;
  for (int j = 0; j < columns_; ++j) {
    for (int i = 0; i < leading_; ++i, next += size) store(type, next, i < rows_ ? values(i, j) : kPoison);
  }
}

Placed Placed::vector(Type type, const Dense& column, int increment) {
  Placed placed(type, as_row(column, increment), std::abs(increment) - 1);
  placed.increment_ = increment;
  return placed;
}

void* Placed::column(int index) const { return static_cast<char*>(memory_.get()) + size_of(type_) * leading_ * index; }

Dense Placed::read() const {
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  return {rows_, columns_,
          [&](int i, int j) { return load(type_, static_cast<char*>(column(j)) + size_of(type_) * i); }};
}

testing::AssertionResult Placed::holds(const Dense& expected, double relative_error) const {
  if (const cudaError_t error = cudaDeviceSynchronize()) return testing::AssertionFailure() << "CUDA error " << error;
  const Dense wanted = increment_ != 0 ? as_row(expected, increment_) : expected;
  if (wanted.rows != rows_ || wanted.columns != columns_) return testing::AssertionFailure() << "the sizes differ";
  double largest = 0;
  for (const Number value : wanted.values) largest = std::fmax(largest, std::abs(value));
  const size_t size = size_of(type_);
  const char* next = *this;
  for (int j = 0; j < columns_; ++j) {
    for (int i = 0; i < leading_; ++i, next += size) {
      Number bytes;
      store(type_, &bytes, i < rows_ ? wanted(i, j) : kPoison);
      const Number rounded = load(type_, &bytes);
      const Number got = load(type_, next);
      if (std::isnan(rounded.real()) ? std::isnan(got.real()) : std::abs(got - rounded) <= relative_error * largest)
        continue;
      return testing::AssertionFailure() << "element " << i << ", " << j << " of " << rows_ << " x " << columns_
                                         << " of type " << type_ << " is " << got << ", not " << rounded;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Placed::holds(Number expected, double relative_error) const {
  return holds(Dense(1, 1, expected), relative_error);
}

Pointers::Pointers(const std::vector<void*>& members) : memory_(managed(members.size() * sizeof(void*))) {
  std::ranges::copy(members, static_cast<void**>(memory_.get()));
}

Dense applied(cublasOperation_t operation, const Dense& a) {
  return operation == CUBLAS_OP_N ? a : operation == CUBLAS_OP_T ? a.transposed() : a.adjoint();
}

Dense triangle(cublasFillMode_t fill, const Dense& a, Number outside) {
  return fill == CUBLAS_FILL_MODE_LOWER ? a.band(a.rows, 0, outside) : a.band(0, a.columns, outside);
}

Dense mirrored(Type type, int order, bool hermitian) {
  const Dense half = random(type, order, order);
  return half + (hermitian ? half.adjoint() : half.transposed());
}

Dense dominant(Type type, int order) {
  return std::exp2(-std::ceil(std::log2(4.0 * order))) * random(type, order, order) +
         factor(type, 2, 1) * Dense::identity(order);
}

Dense side_by_side(const Dense& left, const Dense& right) {
  return {left.rows, left.columns + right.columns,
          [&](int i, int j) { return j < left.columns ? left(i, j) : right(i, j - left.columns); }};
}

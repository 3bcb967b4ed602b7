// Products and combinations: the operations that end in an Update.

#include <cstring>
#include <type_traits>

#include "ops/cpu/epilogue.h"
#include "ops/cpu/routines.h"
#include "ops/cpu/skinny.h"

namespace heddle::ops::cpu {
namespace {

/// Sums and converted operands are held for blocks of this size, whatever the size of the matrices.
constexpr int64_t kBlockSide = 512;
constexpr int64_t kBlockDepth = 256;
static_assert(kBlockSide * (kBlockSide + 2 * kBlockDepth) * sizeof(Complex<double>) <= CpuProvider::kScratchBytes);
// Sums of that many products of 8-bit integers are exact in a float.
static_assert(kBlockDepth * 128 * 128 <= 1 << 24);

/// With fewer terms than this, the time goes into moving the result, so it is made in blocks that stay in the cache.
constexpr int64_t kFewTerms = 64;

void transpose(Shape& shape, Update& update) {
  exchange(shape.rows, shape.columns);
  for (Matrix* matrix :
       {&update.alpha.source, &update.beta.source, &update.c, &update.d, &update.bias, &update.auxiliary}) {
    *matrix = matrix->transposed();
  }
}

/// Columns should be long, and after that, contiguous.
bool better_transposed(const Shape& shape, const Update& update) {
  if (least(shape.rows, shape.columns) <= kMostSkinnyColumns) return shape.columns > shape.rows;
  return lies_by_rows(update.d);
}

bool is_skinny(const Product& product) {
  if (product.shape.type == Type::C32 || product.shape.type == Type::C64) return false;
  return product.shape.columns <= (product.depth < kFewTerms ? 4 : kMostSkinnyColumns);
}

template <typename T>
bool usable_in_place(const Matrix& matrix, Range rows, Range columns) {
  return is_dense(matrix, rows, columns) && in_place<T>(matrix, rows, columns).data != nullptr;
}

bool same_place(const Matrix& a, const Matrix& b) {
  return a.address == b.address && a.offset == b.offset && a.row_stride == b.row_stride &&
         a.column_stride == b.column_stride && a.type == b.type && a.conjugate == b.conjugate;
}

/// One tile of a product, with an update in T and sums in Sum.
template <typename T, typename Sum>
class Multiplier {
 public:
  Multiplier(const Product& product, int64_t member, void* scratch)
      : product_(product), update_(product.update.member<T>(member)), sums_(static_cast<Sum*>(scratch)) {
    if (update_.alpha.is_zero() || product.depth == 0) return;
    a_ = product.a.member(member);
    b_ = product.b.member(member);
  }

  void run(Range rows, Range columns) {
    const bool skinny = is_skinny(product_);
    const bool whole = !skinny && product_.depth >= kFewTerms;
    if (whole && multiply_in_place(rows, columns)) return;
    const int64_t block_rows = skinny ? 4096 : kBlockSide;
    const int64_t block_columns = whole ? kBlockSide : 64;
    for (int64_t column = columns.first; column < columns.end; column += block_columns) {
      for (int64_t row = rows.first; row < rows.end; row += block_rows) {
        const Range some_rows = rows.part(row, block_rows);
        const Range some_columns = columns.part(column, block_columns);
        if (whole || skinny || !multiply_in_place(some_rows, some_columns)) multiply_aside(some_rows, some_columns);
      }
    }
  }

 private:
  static constexpr bool kExact = kSame<Sum, int32_t>;
  /// What OpenBLAS multiplies.
  using Work = std::conditional_t<kExact, float, Sum>;

  Range terms_of(Range rows, Range columns) const {
    return update_.alpha.is_zero() ? Range{} : product_.terms(rows, columns);
  }

  /// Has OpenBLAS write d itself, if it can.
  bool multiply_in_place(Range rows, Range columns) {
    if constexpr (kExact) {
      return false;
    } else {
      const Range terms = terms_of(rows, columns);
      const Update& update = update_;
      if (terms.size() <= 0 || terms.size() > kLargestBlasSize || update.alpha.on_device || update.beta.on_device ||
          !(update.beta.is_zero() || same_place(update.c, update.d)) || !usable_in_place<T>(a_, rows, terms) ||
          !usable_in_place<T>(b_, terms, columns) || !usable_in_place<T>(update.d, rows, columns)) {
        return false;
      }
      const Panel<T> d = in_place<T>(update.d, rows, columns);
      if (d.by_rows) return false;
      OpenBlas<T>::multiply(rows.size(), columns.size(), terms.size(), update.alpha.constant<T>(),
                            in_place<T>(a_, rows, terms), in_place<T>(b_, terms, columns), update.beta.constant<T>(),
                            const_cast<T*>(d.data), d.stride);
      if (update.bias.address == 0 && update.activation == Activation::None) return true;
      Update rest = update;
      rest.alpha = {1};
      rest.beta = {0};
      Epilogue<T>(rest).apply(rows, columns, true,
                              [&](Range run, int64_t column, T* line) { load_line(rest.d, run, column, line); });
      return true;
    }
  }

  /// Sets `sums` to some terms of the product.
  void multiply(Range rows, Range columns, Range terms, Work* sums) const {
    Work* const buffer = sums + kBlockSide * kBlockSide;
    if constexpr (!kComplex<Work>) {
      if (is_skinny(product_)) {
        std::memset(sums, 0, rows.size() * columns.size() * sizeof(Work));
        return add_skinny_product(a_, b_, rows, columns, terms, sums, buffer);
      }
    }
    for (int64_t first = terms.first; first < terms.end; first += kBlockDepth) {
      const Range some = terms.part(first, kBlockDepth);
      OpenBlas<Work>::multiply(rows.size(), columns.size(), some.size(), convert<Work>(1),
                               panel(a_, rows, some, buffer),
                               panel(b_, some, columns, buffer + kBlockSide * kBlockDepth),
                               convert<Work>(first == terms.first ? 0 : 1), sums, rows.size());
    }
  }

  void sum(Range rows, Range columns, Range terms) {
    if constexpr (kExact) {
      const int64_t count = rows.size() * columns.size();
      auto* const part = reinterpret_cast<float*>(sums_ + kBlockSide * kBlockSide);
      std::memset(sums_, 0, count * sizeof(Sum));
      for (int64_t first = terms.first; first < terms.end; first += kBlockDepth) {
        multiply(rows, columns, terms.part(first, kBlockDepth), part);
        for (int64_t i = 0; i < count; ++i) sums_[i] += static_cast<int32_t>(part[i]);
      }
    } else {
      multiply(rows, columns, terms, sums_);
    }
  }

  void multiply_aside(Range rows, Range columns) {
    if (columns.within({rows.first - update_.d.below, rows.end + update_.d.above}).size() <= 0) return;
    const Range terms = terms_of(rows, columns);
    if (terms.size() > 0) sum(rows, columns, terms);
    Epilogue<T>(update_).apply(rows, columns, terms.size() > 0, [&](Range run, int64_t column, T* __restrict line) {
      const Sum* const from = sums_ + (column - columns.first) * rows.size() + (run.first - rows.first);
      for (int64_t i = 0; i < run.size(); ++i) line[i] = convert<T>(from[i]);
    });
  }

  const Product& product_;
  const Update update_;
  Sum* const sums_;
  Matrix a_;
  Matrix b_;
};

}  // namespace

CpuPlan plan(Product& product, uint32_t workers) {
  if (better_transposed(product.shape, product.update)) {
    transpose(product.shape, product.update);
    const Matrix a = product.a;
    product.a = product.b.transposed();
    product.b = a.transposed();
  }
  const auto depth = static_cast<double>(product.depth);
  const double fetch = 0.6 * depth;
  return choose_tiling(product.shape, {0.5 + depth * term_nanoseconds(product.shape.type), fetch, fetch}, workers);
}

void run(const Product& product, const Tile& tile, void* scratch) {
  const auto multiply = [&]<typename T, typename Sum>(T, Sum) {
    Multiplier<T, Sum>(product, tile.member, scratch).run(tile.rows, tile.columns);
  };
  if (product.shape.type == Type::I32) return multiply(int32_t{}, int32_t{});
  if (product.exact) return multiply(float{}, int32_t{});
  with_arithmetic(product.shape.type, [&](auto number) { multiply(number, number); });
}

CpuPlan plan(Combination& combination, uint32_t workers) {
  if (better_transposed(combination.shape, combination.update)) {
    transpose(combination.shape, combination.update);
    combination.a = combination.a.transposed();
  }
  return choose_tiling(combination.shape, {.element = 1, .column = 50}, workers);
}

void run(const Combination& combination, const Tile& tile, void* /*scratch*/) {
  with_arithmetic(combination.shape.type, [&]<typename T>(T) {
    const Update update = combination.update.member<T>(tile.member);
    const bool has_x = !update.alpha.is_zero();
    const Matrix a = has_x ? combination.a.member(tile.member) : combination.a;
    // Each row of a transposed operand takes a cache line, which must last until the next columns have used it.
    const int64_t band = lies_by_rows(a) || lies_by_rows(update.c) ? 64 : tile.rows.size();
    for (int64_t row = tile.rows.first; row < tile.rows.end; row += band) {
      Epilogue<T>(update).apply(tile.rows.part(row, band), tile.columns, has_x,
                                [&](Range run, int64_t column, T* line) { load_line(a, run, column, line); });
    }
  });
}

}  // namespace heddle::ops::cpu

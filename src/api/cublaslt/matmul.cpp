// Products with epilogues, and transforms. There is one algorithm, and it needs no workspace.

#include <algorithm>

#include "api/cublaslt/routines.h"

namespace heddle::blas::lt {
namespace {

void require_support(bool supported, const char* what) {
  if (!supported) fail(Status::NotSupported, "cuBLASLt: {} is not supported", what);
}

/// The view of a matrix that has this size once `operation` is applied. A batch of one serves every member.
Matrix view(const Layout& layout, const void* pointer, cublasOperation_t operation, int64_t rows, int64_t columns,
            int64_t batch) {
  require_support(layout.order == CUBLASLT_ORDER_COL || layout.order == CUBLASLT_ORDER_ROW, "a tiled order");
  require_support(layout.plane_offset == 0, "a planar complex layout");
  require(layout.batch == batch || (layout.batch == 1 && layout.batch_mode == CUBLASLT_BATCH_MODE_STRIDED),
          "the batch counts differ");
  if (operation != CUBLAS_OP_N) std::swap(rows, columns);
  check_sizes({rows, columns, batch});
  if (std::cmp_not_equal(layout.rows, rows) || std::cmp_not_equal(layout.columns, columns)) {
    fail(Status::InvalidValue, "a matrix must be {} x {}, not {} x {}", rows, columns, layout.rows, layout.columns);
  }
  const Array array(pointer, type_of(layout.type), layout.batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY);
  const int64_t stride = array.indirect || layout.batch == 1 ? 0 : layout.batch_stride;
  const cublasOperation_t order = layout.order == CUBLASLT_ORDER_ROW ? CUBLAS_OP_T : CUBLAS_OP_N;
  return applied(operation, operand(array, order, rows, columns, layout.leading, stride));
}

Shape shape_of(const Layout& result, Type arithmetic) {
  return {static_cast<int64_t>(result.rows), static_cast<int64_t>(result.columns), result.batch, arithmetic};
}

bool sums_integers(cublasComputeType_t compute) {
  return compute == CUBLAS_COMPUTE_32I || compute == CUBLAS_COMPUTE_32I_PEDANTIC;
}

/// The arithmetic of a product's epilogue. Throws NotSupported.
Type check_types(cublasComputeType_t compute, cudaDataType scale, cudaDataType a, cudaDataType b, cudaDataType c,
                 cudaDataType d) {
  require_support(c == d, "a D of another type than C");
  // Integer sums can also be scaled as floats and rounded to 8 bits.
  const bool quantized = sums_integers(compute) && d == CUDA_R_8I;
  const Type natural = scale_type(compute, type_of(a), type_of(b), quantized ? Type::I32 : type_of(d));
  require_support(type_of(scale) == (quantized ? Type::F32 : natural), "this scale type for this compute type");
  return arithmetic_of_scale(type_of(scale));
}

/// The matrix whose sums the bias vector receives.
enum class Gradient : uint8_t { None, Result, A, B };

struct Epilogue {
  Activation activation = Activation::None;
  Gradient gradient = Gradient::None;
  bool bias = false;
  bool auxiliary = false;

  bool masks() const { return activation == Activation::Relu || activation == Activation::ReluGradient; }
};

Epilogue decode(uint32_t code) {
  using enum Activation;
  switch (code) {
    case CUBLASLT_EPILOGUE_DEFAULT: return {};
    case CUBLASLT_EPILOGUE_BIAS: return {.bias = true};
    case CUBLASLT_EPILOGUE_RELU: return {Relu};
    case CUBLASLT_EPILOGUE_RELU_BIAS: return {.activation = Relu, .bias = true};
    case CUBLASLT_EPILOGUE_RELU_AUX: return {.activation = Relu, .auxiliary = true};
    case CUBLASLT_EPILOGUE_RELU_AUX_BIAS: return {.activation = Relu, .bias = true, .auxiliary = true};
    case CUBLASLT_EPILOGUE_GELU: return {Gelu};
    case CUBLASLT_EPILOGUE_GELU_BIAS: return {.activation = Gelu, .bias = true};
    case CUBLASLT_EPILOGUE_GELU_AUX: return {.activation = Gelu, .auxiliary = true};
    case CUBLASLT_EPILOGUE_GELU_AUX_BIAS: return {.activation = Gelu, .bias = true, .auxiliary = true};
    case CUBLASLT_EPILOGUE_DRELU: return {.activation = ReluGradient, .auxiliary = true};
    case CUBLASLT_EPILOGUE_DRELU_BGRAD: return {ReluGradient, Gradient::Result, false, true};
    case CUBLASLT_EPILOGUE_DGELU: return {.activation = GeluGradient, .auxiliary = true};
    case CUBLASLT_EPILOGUE_DGELU_BGRAD: return {GeluGradient, Gradient::Result, false, true};
    case CUBLASLT_EPILOGUE_BGRADA: return {.gradient = Gradient::A};
    case CUBLASLT_EPILOGUE_BGRADB: return {.gradient = Gradient::B};
    default: fail(Status::InvalidValue, "unknown epilogue {}", code);
  }
}

/// All of a product that the descriptors say. Its operands have no addresses yet.
Product describe(const Matmul& operation, const Layout& a, const Layout& b, const Layout& c, const Layout& d) {
  require_support(operation.of_c == CUBLAS_OP_N, "a transposed C");
  require_support(operation.fill == CUBLAS_FILL_MODE_FULL, "a fill mode other than full");
  require_support(std::ranges::none_of(operation.scaling, [](void* pointer) { return pointer != nullptr; }),
                  "a scale or amax pointer");
  require(static_cast<unsigned>(operation.pointer_mode) <= CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST,
          "unknown pointer mode");
  const Shape shape = shape_of(d, check_types(operation.compute, operation.scale_type, a.type, b.type, c.type, d.type));
  const Activation activation = decode(operation.epilogue).activation;
  require_support(activation == Activation::None || shape.type == Type::F32 || shape.type == Type::F64,
                  "an activation on complex numbers or integers");
  const auto depth = static_cast<int64_t>(operation.of_a == CUBLAS_OP_N ? a.columns : a.rows);
  return {shape,
          depth,
          sums_integers(operation.compute),
          view(a, nullptr, operation.of_a, shape.rows, depth, shape.batch),
          view(b, nullptr, operation.of_b, depth, shape.columns, shape.batch),
          {.c = view(c, nullptr, CUBLAS_OP_N, shape.rows, shape.columns, shape.batch),
           .d = view(d, nullptr, CUBLAS_OP_N, shape.rows, shape.columns, shape.batch),
           .activation = activation}};
}

void set_scales(const Matmul& operation, const void* alpha, const void* beta, Update& update) {
  const cublasLtPointerMode_t mode = operation.pointer_mode;
  const Type type = type_of(operation.scale_type);
  update.alpha = Array(alpha, type).scale(mode != CUBLASLT_POINTER_MODE_HOST);
  if (mode >= CUBLASLT_POINTER_MODE_DEVICE_VECTOR) {
    update.alpha.source.row_stride = 1;
    update.alpha.source.batch_stride = operation.alpha_batch_stride;
  }
  if (mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO) return;
  update.beta =
      Array(beta, type).scale(mode == CUBLASLT_POINTER_MODE_DEVICE || mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR);
  if (mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR) update.beta.source.row_stride = 1;
}

Type chosen_type(int32_t attribute, Type result) {
  if (attribute != Matmul::kDefaultType) return type_of(static_cast<cudaDataType>(attribute));
  return result == Type::I8 ? Type::F32 : result;
}

Matrix bias_of(const Matmul& operation, Type result) {
  require(operation.bias != nullptr, "the epilogue needs a bias pointer");
  return Array(operation.bias, chosen_type(operation.bias_type, result)).vector(0, 1, operation.bias_batch_stride);
}

Matrix auxiliary_of(const Matmul& operation, const Epilogue& epilogue, const Product& product) {
  require(operation.auxiliary != nullptr, "the epilogue needs an auxiliary pointer");
  const int64_t multiple = epilogue.masks() ? 128 : 8;
  require(operation.auxiliary_leading % multiple == 0 && operation.auxiliary_batch_stride % multiple == 0,
          "the strides of the auxiliary matrix must be multiples of 128 for ReLU, and of 8 for GELU");
  const Type type = epilogue.masks() ? Type::Bit : chosen_type(operation.auxiliary_type, product.update.d.type);
  return Array(operation.auxiliary, type)
      .matrix(product.shape.rows, operation.auxiliary_leading, operation.auxiliary_batch_stride);
}

/// Sums along rows are a product with a column of ones.
Product bias_gradient(const Product& product, Gradient gradient, const Matrix& bias) {
  Product sums{product.shape, product.depth, product.exact, product.a, {.type = Type::Ones}, {.d = bias}};
  sums.shape.columns = 1;
  if (gradient == Gradient::B) {
    sums.shape.rows = product.shape.columns;
    sums.a = product.b.transposed();
  } else if (gradient == Gradient::Result) {
    sums.depth = product.shape.columns;
    sums.a = product.update.d;
  }
  return sums;
}

}  // namespace

void matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
            LayoutHandle a_layout, const void* b, LayoutHandle b_layout, const void* beta, const void* c,
            LayoutHandle c_layout, void* d, LayoutHandle d_layout, const cublasLtMatmulAlgo_t* /*algorithm*/,
            void* /*workspace*/, size_t /*workspace_bytes*/, cudaStream_t stream) {
  Instance::get(handle);
  const Matmul& described = open(operation);
  Product product =
      describe(described, open(a_layout), open(b_layout), open(c_layout ? c_layout : d_layout), open(d_layout));
  Update& update = product.update;
  product.a.address = reinterpret_cast<uint64_t>(a);
  product.b.address = reinterpret_cast<uint64_t>(b);
  update.c.address = reinterpret_cast<uint64_t>(c);
  update.d.address = reinterpret_cast<uint64_t>(d);
  set_scales(described, alpha, beta, update);

  const Epilogue epilogue = decode(described.epilogue);
  const bool has_gradient = epilogue.gradient != Gradient::None;
  const Matrix bias = epilogue.bias || has_gradient ? bias_of(described, update.d.type) : Matrix{};
  if (epilogue.bias) update.bias = bias;
  if (epilogue.auxiliary) update.auxiliary = auxiliary_of(described, epilogue, product);

  const auto target = stream_of(stream);
  submit(*target, product);
  if (has_gradient) submit(*target, bias_gradient(product, epilogue.gradient, bias));
}

void transform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t operation, const void* alpha, const void* a,
               LayoutHandle a_layout, const void* beta, const void* b, LayoutHandle b_layout, void* c,
               LayoutHandle c_layout, cudaStream_t stream) {
  Instance::get(handle);
  const Transform& described = open(operation);
  require(static_cast<unsigned>(described.pointer_mode) <= CUBLASLT_POINTER_MODE_DEVICE, "unknown pointer mode");
  const Type scale_type = type_of(described.scale_type);
  const Shape shape = shape_of(open(c_layout), arithmetic_for(scale_type));
  const auto matrix = [&](const void* pointer, LayoutHandle layout, cublasOperation_t applied) {
    return view(open(layout), pointer, applied, shape.rows, shape.columns, shape.batch);
  };
  // A term may be left out.
  const auto scale = [&](const void* scalar, const void* pointer) {
    if (scalar == nullptr || pointer == nullptr) return Scale{0};
    return Array(scalar, scale_type).scale(described.pointer_mode == CUBLASLT_POINTER_MODE_DEVICE);
  };
  const Matrix none{.type = shape.type};
  Combination sum{shape, none, {scale(alpha, a), scale(beta, b), none, matrix(c, c_layout, CUBLAS_OP_N)}};
  if (!sum.update.alpha.is_zero()) sum.a = matrix(a, a_layout, described.of_a);
  if (!sum.update.beta.is_zero()) sum.update.c = matrix(b, b_layout, described.of_b);
  submit(*stream_of(stream), sum);
}

void check_algorithm(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, LayoutHandle a, LayoutHandle b,
                     LayoutHandle c, LayoutHandle d, const cublasLtMatmulAlgo_t* algorithm,
                     cublasLtMatmulHeuristicResult_t* result) {
  Instance::get(handle);
  describe(open(operation), open(a), open(b), open(c ? c : d), open(d));
  deref(result) = {.algo = deref(algorithm), .state = kSuccess, .wavesCount = 1};
}

void get_heuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, LayoutHandle a, LayoutHandle b,
                   LayoutHandle c, LayoutHandle d, cublasLtMatmulPreference_t preference, int wanted,
                   cublasLtMatmulHeuristicResult_t* results, int* count) {
  deref(count) = 0;
  require(wanted > 0 && preference != nullptr, "a search needs a preference, and room for a result");
  cublasLtMatmulAlgo_t algorithm{};
  open(&algorithm) = {};
  check_algorithm(handle, operation, a, b, c, d, &algorithm, results);
  std::fill(results + 1, results + wanted, cublasLtMatmulHeuristicResult_t{.state = CUBLAS_STATUS_NOT_SUPPORTED});
  *count = 1;
}

void initialize_algorithm(cublasLtHandle_t handle, cublasComputeType_t compute, cudaDataType scale, cudaDataType a,
                          cudaDataType b, cudaDataType c, cudaDataType d, int id, cublasLtMatmulAlgo_t* algorithm) {
  Instance::get(handle);
  require(id >= 0, "unknown algorithm");
  check_types(compute, scale, a, b, c, d);
  deref(algorithm) = {};
  open(algorithm) = {.id = id};
}

void get_algorithm_ids(cublasLtHandle_t handle, cublasComputeType_t compute, cudaDataType scale, cudaDataType a,
                       cudaDataType b, cudaDataType c, cudaDataType d, int wanted, int* ids, int* count) {
  Instance::get(handle);
  deref(count) = 0;
  require(wanted > 0, "there must be room for an algorithm");
  check_types(compute, scale, a, b, c, d);
  deref(ids) = Algorithm{}.id;
  *count = 1;
}

}  // namespace heddle::blas::lt

// Operations on vectors.

#include "api/cublas/routines.h"
#include "ops/scratch.h"

namespace heddle::blas {
namespace {

bool is_double(Type type) { return type == Type::F64 || type == Type::C64; }

Shape shape_of(Size n, Array x, Execution execution) {
  if (execution && is_double(type_of(*execution)) != is_double(x.type)) {
    fail(Status::NotSupported, "cuBLAS has no {} arithmetic on vectors of {}", name_of(type_of(*execution)),
         name_of(x.type));
  }
  return {.rows = n, .type = arithmetic_for(x.type)};
}

void reduce(const Call& call, Reduction reduction, Array result) {
  require(result.address != 0, "the pointer to the result is null");
  reduction.result = result.vector(1, 1);
  if (call.scalars_on_device()) return call.submit(reduction);
  const Scratch on_device(call.stream(), size_of(result.type));
  reduction.result.address = on_device.address();
  call.submit(reduction);
  call.transfer(reinterpret_cast<void*>(result.address), reinterpret_cast<void*>(on_device.address()),
                size_of(result.type));
}

}  // namespace

void dot(bool conjugate, const Call& call, Size n, Array x, Size incx, Array y, Size incy, Array result,
         Execution execution) {
  Reduction reduction{shape_of(n, x, execution), Reduction::Kind::Dot, x.vector(n, incx), y.vector(n, incy)};
  reduction.x.conjugate = conjugate;
  reduce(call, reduction, result);
}

void measure(Reduction::Kind kind, const Call& call, Size n, Array x, Size incx, Array result, Execution execution) {
  reduce(call, {shape_of(incx > 0 ? n : 0, x, execution), kind, x.vector(n, incx)}, result);
}

void scal(const Call& call, Size n, Array alpha, Array x, Size incx, Execution execution) {
  if (n <= 0 || incx <= 0) return;
  const Matrix vector = x.vector(n, incx);
  call.submit(Combination{shape_of(n, x, execution), vector, {.alpha = call.scale(alpha), .d = vector}});
}

void axpy(const Call& call, Size n, Array alpha, Array x, Size incx, Array y, Size incy, Execution execution) {
  if (n <= 0) return;
  const Matrix sum = y.vector(n, incy);
  call.submit(Combination{shape_of(n, y, execution), x.vector(n, incx), {call.scale(alpha), {1}, sum, sum}});
}

void copy(const Call& call, Size n, Array x, Size incx, Array y, Size incy) {
  call.copy(shape_of(n, y, {}), x.vector(n, incx), y.vector(n, incy));
}

void swap(const Call& call, Size n, Array x, Size incx, Array y, Size incy) {
  call.submit(Rotation{shape_of(n, x, {}), Rotation::Kind::Swap, x.vector(n, incx), y.vector(n, incy)});
}

void rot(const Call& call, Size n, Array x, Size incx, Array y, Size incy, Array c, Array s, Execution execution) {
  if (n <= 0) return;
  call.submit(Rotation{shape_of(n, x, execution),
                       Rotation::Kind::Plane,
                       x.vector(n, incx),
                       y.vector(n, incy),
                       {call.scale(c), call.scale(s)}});
}

void rot_ex(const Call& call, Size n, Array x, Size incx, Array y, Size incy, const void* c, Array s,
            Execution execution) {
  // The cosine is real, whatever the type of the sine.
  const Type cosine = s.type == Type::C32 ? Type::F32 : s.type == Type::C64 ? Type::F64 : s.type;
  rot(call, n, x, incx, y, incy, {c, cosine}, s, execution);
}

void rotm(const Call& call, Size n, Array x, Size incx, Array y, Size incy, Array param, Execution execution) {
  if (n <= 0) return;
  Rotation rotation{shape_of(n, x, execution), Rotation::Kind::Modified, x.vector(n, incx), y.vector(n, incy)};
  for (Scale& parameter : rotation.parameters) {
    parameter = call.scale(param);
    param.address += size_of(param.type);
  }
  call.submit(rotation);
}

}  // namespace heddle::blas

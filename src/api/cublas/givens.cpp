// Constructing rotations. It is a few scalar steps, which the host does; with scalars on the device, the call waits.

#include <cmath>
#include <complex>
#include <cstring>

#include "api/cublas/routines.h"

namespace heddle::blas {
namespace {

using Number = std::complex<double>;

void move(const Call& call, void* to, const void* from, Type type) {
  require(to != nullptr && from != nullptr, "the pointer to a scalar is null");
  if (call.scalars_on_device()) return call.transfer(to, from, size_of(type));
  std::memcpy(to, from, size_of(type));
}

Number read(const Call& call, Array scalar) {
  Complex<double> bytes{};
  move(call, &bytes, reinterpret_cast<void*>(scalar.address), scalar.type);
  const Scale value = Array(&bytes, scalar.type).scale(false);
  return {value.re, value.im};
}

void write(const Call& call, Array scalar, Number value, int index = 0) {
  with_arithmetic(scalar.type, [&]<typename T>(T) {
    const T narrow = convert<T>(Complex<double>{value.real(), value.imag()});
    move(call, reinterpret_cast<T*>(scalar.address) + index, &narrow, scalar.type);
  });
}

/// The H of a modified rotation, with the weights and the first coordinate that it leaves.
struct Modified {
  double flag = -1;
  double h[2][2]{};
  double d[2]{};
  double x = 0;
};

Modified eliminate(double d1, double d2, double x1, double y1) {
  const double first = d1 * x1 * x1;
  const double second = d2 * y1 * y1;
  if (d1 < 0) return {};
  if (std::abs(first) > std::abs(second)) {
    const double upper = d2 * y1 / (d1 * x1);
    const double lower = -y1 / x1;
    const double growth = 1 - upper * lower;
    return growth > 0 ? Modified{0, {{1, upper}, {lower, 1}}, {d1 / growth, d2 / growth}, x1 * growth} : Modified{};
  }
  if (second < 0) return {};
  const double top = d1 * x1 / (d2 * y1);
  const double bottom = x1 / y1;
  const double growth = 1 + top * bottom;
  return {1, {{top, 1}, {-1, bottom}}, {d2 / growth, d1 / growth}, y1 * growth};
}

/// Brings the weights back between 2^-24 and 2^24, at the cost of a full H.
void rescale(Modified& rotation) {
  for (int row = 0; row < 2; ++row) {
    double& weight = rotation.d[row];
    while (weight != 0 && std::isfinite(weight) && (std::abs(weight) <= 0x1p-24 || std::abs(weight) >= 0x1p24)) {
      const double factor = std::abs(weight) < 1 ? 0x1p-12 : 0x1p12;
      rotation.flag = -1;
      weight /= factor * factor;
      for (double& element : rotation.h[row]) element *= factor;
      if (row == 0) rotation.x *= factor;
    }
  }
}

}  // namespace

void rotg(const Call& call, Array a, Array b, Array c, Array s) {
  const Number x = read(call, a);
  const Number y = read(call, b);
  const bool real = a.type == c.type;
  const bool x_leads = std::abs(x) > std::abs(y);
  // The result has the direction of x, or for real numbers, that of the larger one.
  const Number lead = x == 0.0 || (real && !x_leads) ? y : x;
  const Number r = lead == 0.0 ? 0 : lead / std::abs(lead) * std::hypot(std::abs(x), std::abs(y));
  const double cosine = r == 0.0 ? 1 : (x / r).real();
  const Number sine = r == 0.0 ? 0 : std::conj(y / r);
  write(call, a, r);
  write(call, c, cosine);
  write(call, s, sine);
  if (real) write(call, b, x_leads || r == 0.0 ? sine.real() : cosine != 0 ? 1 / cosine : 1);
}

void rotmg(const Call& call, Array d1, Array d2, Array x1, Array y1, Array param) {
  const double weights[] = {read(call, d1).real(), read(call, d2).real()};
  const double y = read(call, y1).real();
  if (weights[0] >= 0 && weights[1] * y == 0) return write(call, param, -2);
  Modified rotation = eliminate(weights[0], weights[1], read(call, x1).real(), y);
  rescale(rotation);
  write(call, d1, rotation.d[0]);
  write(call, d2, rotation.d[1]);
  write(call, x1, rotation.x);
  write(call, param, rotation.flag);
  for (int index = 0; index < 4; ++index) {
    const bool on_diagonal = index % 3 == 0;
    const bool implied = rotation.flag == (on_diagonal ? 0 : 1);
    if (!implied) write(call, param, rotation.h[index % 2][index / 2], index + 1);
  }
}

}  // namespace heddle::blas

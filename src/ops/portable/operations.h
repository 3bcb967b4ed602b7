// The operations of linear algebra, as plain values that a provider or a kernel receives. Each works on a batch.
#pragma once

#include "ops/portable/matrix.h"

namespace heddle::ops {

/// Of an operation's result, and the type of its arithmetic.
struct Shape {
  int64_t rows = 0;
  int64_t columns = 1;
  int64_t batch = 1;
  Type type = Type::F32;
};

/// A part of one matrix of a batch.
struct Tile {
  int64_t member = 0;
  Range rows;
  Range columns;
};

/// How a shape is cut into independent pieces of work.
struct Tiling {
  int64_t rows = 1;
  int64_t columns = 1;

  int64_t count(const Shape& shape) const {
    return divide_up(shape.rows, rows) * divide_up(shape.columns, columns) * shape.batch;
  }

  Tile tile(const Shape& shape, int64_t piece) const {
    const int64_t down = divide_up(shape.rows, rows);
    const int64_t across = divide_up(shape.columns, columns);
    return {piece / down / across, Range{0, shape.rows}.part(piece % down * rows, rows),
            Range{0, shape.columns}.part(piece / down % across * columns, columns)};
  }
};

enum class Activation : uint8_t { None, Relu, Gelu, ReluGradient, GeluGradient };

/// d = activation(alpha * x + beta * c + bias), in the band of d, for some x. A factor of zero keeps its operand from
/// being read. c may be d itself.
struct Update {
  Scale alpha;
  Scale beta{0};
  Matrix c;
  Matrix d;
  Matrix bias;  ///< Only if it has an address.
  /// What Relu and Gelu write, if it has an address, and their gradients read: bits that say where the input was
  /// positive, or the input itself.
  Matrix auxiliary;
  Activation activation = Activation::None;

  /// The same for one member of a batch, with arithmetic in T.
  template <typename T>
  Update member(int64_t index) const {
    const Scale beta_member = beta.member<T>(index);
    return {alpha.member<T>(index),
            beta_member,
            beta_member.is_zero() ? c : c.member(index),
            d.member(index),
            bias.member(index),
            auxiliary.member(index),
            activation};
  }

  template <typename T>
  T activate(T value, int64_t row, int64_t column) const {
    switch (activation) {
      case Activation::Relu:
        if (auxiliary.address != 0) auxiliary.set_bit(row, column, value > 0);
        return value < 0 ? 0 : value;
      case Activation::Gelu:
        if (auxiliary.address != 0) auxiliary.set(row, column, value);
        return value * gelu_gate(value);
      case Activation::ReluGradient: return auxiliary.bit(row, column) ? value : 0;
      case Activation::GeluGradient: return value * gelu_slope(auxiliary.get<T>(row, column));
      default: return value;
    }
  }
};

/// An update whose x is the product of a and b.
struct Product {
  static constexpr const char* kName = "matrix product";
  Shape shape;
  int64_t depth = 0;
  bool exact = false;  ///< The operands are I8, and their products add up in I32, whatever the shape's type.
  Matrix a;
  Matrix b;
  Update update;

  /// The terms that can be other than zero in a part of the result.
  Range terms(Range rows, Range columns) const {
    return Range{0, depth}.within(a.reach(rows)).within(b.transposed().reach(columns));
  }
};

/// An update whose x is a, which may be d itself.
struct Combination {
  static constexpr const char* kName = "matrix sum";
  Shape shape;
  Matrix a;
  Update update;
};

/// Changes the pairs of elements of two vectors.
struct Rotation {
  static constexpr const char* kName = "vector rotation";
  enum class Kind : uint8_t {
    Swap,
    Plane,     ///< The parameters are the cosine and the sine.
    Modified,  ///< The parameters are the five of BLAS's rotm.
  };
  Shape shape;
  Kind kind = Kind::Swap;
  Matrix x;
  Matrix y;
  Scale parameters[5];
};

/// One number from a vector, or from two.
struct Reduction {
  static constexpr const char* kName = "vector reduction";
  enum class Kind : uint8_t { Dot, SumOfSizes, Norm, Largest, Smallest };
  Shape shape;
  Kind kind = Kind::Dot;
  Matrix x;
  Matrix y;
  Matrix result;  ///< For the last two kinds, an I32 or I64 that counts from 1.

  // submit() sets these. The first pass leaves a Partial for each part of the vector, and the second joins them.
  uint64_t partials = 0;
  int64_t length = 0;
  int64_t parts = 0;
  bool joining = false;
};

/// x = alpha * a * x, or alpha * inverse(a) * x, for a triangular a.
struct Triangular {
  static constexpr const char* kName = "triangular solve or product";
  Shape shape;
  bool solve = true;
  Scale alpha;
  Matrix a;
  Matrix x;
};

/// Steps of LAPACK's solvers, in place on matrices that are stored by columns, in the shape's type.
struct Factorization {
  static constexpr const char* kName = "matrix factorisation";
  enum class Kind : uint8_t {
    Lu,         ///< Of a square matrix; with no pivoting if `pivots` has no address.
    Qr,         ///< Also multiplies `sides` by the adjoint of Q.
    Permute,    ///< Exchanges the rows of `a` as `pivots` says.
    Unpermute,  ///< Undoes that.
    Inspect,    ///< Only gives `info`.
  };
  Shape shape;
  Kind kind = Kind::Lu;
  Matrix a;
  Matrix pivots;  ///< I32, counting from 1.
  Matrix scales;  ///< Of the reflectors, if it has an address.
  Matrix sides;
  int64_t side_count = 0;
  uint64_t info = 0;  ///< If not 0, gets for each member where its diagonal first ends up zero, from 1, or else 0.
};

}  // namespace heddle::ops

// Levels 1 and 2.

#include "support.h"

namespace {

using Vectors = Blas;

constexpr int kLength = 5000;

TEST_F(Vectors, ReduceInBothPointerModes) {
  for (const auto mode : {CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE}) {
    OK(cublasSetPointerMode(handle, mode));
    for_types(cublasSdot, cublasDdot, cublasCdotc, cublasZdotc_64, [&](auto dot, Type type) {
      const Dense x = random(type, kLength), y = random(type, kLength);
      const Placed result(type, kPoison);
      OK(dot(handle, kLength, Placed::vector(type, x, 1), 1, Placed::vector(type, y, -2), -2, result));
      EXPECT_TRUE(result.holds(x.adjoint() * y));
      OK(dot(handle, 0, nullptr, 1, nullptr, 1, result));
      EXPECT_TRUE(result.holds(0));
    });
    for_types(cublasSasum, cublasDasum, cublasScasum, cublasDzasum, [&](auto asum, Type type) {
      const Placed result(real_of(type), kPoison);
      OK(asum(handle, kLength, Placed::vector(type, Dense(kLength, 1, factor(type, -2, 1)), 2), 2, result));
      EXPECT_TRUE(result.holds(kLength * (is_complex(type) ? 3 : 2)));
    });
  }
}

TEST_F(Vectors, OfHalvesAddUpAsFloats) {
  const Placed x(CUDA_R_16F, Dense(kLength, 1, 1.0)), result(CUDA_R_16F, kPoison);
  OK(cublasDotEx(handle, kLength, x, CUDA_R_16F, 1, x, CUDA_R_16F, 1, result, CUDA_R_16F, CUDA_R_32F));
  EXPECT_TRUE(result.holds(kLength));
}

TEST_F(Vectors, HaveNormsThatNeitherOverflowNorVanish) {
  for_types(cublasSnrm2, cublasDnrm2, cublasScnrm2, cublasDznrm2, [&](auto nrm2, Type type) {
    const double extreme = real_of(type) == CUDA_R_32F ? 0x1p100 : 0x1p900;
    const Dense x = random(type, kLength);
    for (const double size : {1.0, extreme, 1 / extreme}) {
      const Placed result(real_of(type), kPoison);
      OK(nrm2(handle, kLength, Placed(type, size * x), 1, result));
      EXPECT_TRUE(result.holds(size * std::sqrt((x.adjoint() * x)(0, 0)), tolerance(type)));
    }
  });
}

TEST_F(Vectors, GiveTheirFirstExtreme) {
  Dense x(kLength, 1, Number{2, -2});
  x.values[2500] = x.values[4999] = {-3, 3};
  x.values[1] = x.values[3000] = {0, 3};
  const Placed placed(CUDA_C_32F, x);
  int largest = 0;
  int64_t smallest = 0;
  OK(cublasIcamax(handle, kLength, placed, 1, &largest));
  OK(cublasIcamin_64(handle, kLength, placed, 1, &smallest));
  EXPECT_EQ(largest, 2501);
  EXPECT_EQ(smallest, 2);
}

TEST_F(Vectors, AreAddedScaledCopiedAndSwapped) {
  for_types(ALL_TYPES(axpy), [&](auto axpy, Type type) {
    const Dense x = random(type, kLength), y = random(type, kLength);
    const Number alpha = factor(type, 2, -1);
    const Placed first = Placed::vector(type, x, -1), second = Placed::vector(type, y, 2);
    OK(axpy(handle, kLength, Placed(type, alpha), first, -1, second, 2));
    OK(cublasSwapEx(handle, kLength, first, type, -1, second, type, 2));
    OK(cublasScalEx(handle, kLength, Placed(type, alpha), type, second, type, 2, type));
    EXPECT_TRUE(first.holds(alpha * x + y));
    EXPECT_TRUE(second.holds(alpha * x));
    OK(cublasCopyEx(handle, kLength, second, type, 2, first, type, -1));
    EXPECT_TRUE(first.holds(alpha * x));
  });
}

TEST_F(Vectors, AreRotatedOntoAnAxis) {
  OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  for_types(ALL_TYPES(rotg), [&](auto rotg, Type type) {
    const Number first = is_complex(type) ? Number{0, 3} : 3;
    const Placed a(type, first), b(type, 4.0), c(real_of(type), kPoison), s(type, kPoison), x(type, first),
        y(type, 4.0);
    OK(rotg(handle, a, b, c, s));
    OK(cublasRotEx(handle, 1, x, type, 1, y, type, 1, c, s, type, type));
    EXPECT_TRUE(a.holds(first * (5.0 / 3), tolerance(type)));
    EXPECT_TRUE(c.holds(0.6, tolerance(type)));
    EXPECT_TRUE(x.holds(a.read(), tolerance(type)));
    EXPECT_LT(std::abs(y.read()(0, 0)), tolerance(type));
  });
}

TEST_F(Vectors, KeepTheirWeightedLengthInAModifiedRotation) {
  for (const auto& [weight, second] : {std::pair{2.0, 1.0}, {2.0, 9.0}, {1e-9, 1e-6}, {1e9, 1e6}}) {
    double d1 = weight, d2 = 3, x1 = 4, param[5]{};
    const double length = d1 * 16 + d2 * second * second;
    const Placed x(CUDA_R_64F, 4.0), y(CUDA_R_64F, second);
    OK(cublasDrotmg(handle, &d1, &d2, &x1, &second, param));
    OK(cublasDrotm(handle, 1, x, 1, y, 1, param));
    EXPECT_TRUE(x.holds(x1, 1e-12));
    EXPECT_NEAR(y.read()(0, 0).real(), 0, 1e-8);
    EXPECT_NEAR(d1 * x1 * x1, length, length * 1e-12);
  }
}

/// y = alpha * a * x + beta * y
struct Application {
  Application(Type type, const Dense& a)
      : from(random(type, a.columns)),
        before(random(type, a.rows)),
        alpha(type, factor(type, 2, 1)),
        beta(type, -1.0),
        x(Placed::vector(type, from, -2)),
        y(Placed::vector(type, before, 3)),
        expected(factor(type, 2, 1) * (a * from) + -1.0 * before) {}

  Dense from, before;
  Placed alpha, beta, x, y;
  Dense expected;
};

Placed banded(Type type, const Dense& a, int below, int above) {
  return {type, Dense(below + above + 1, a.columns, [&](int diagonal, int j) {
            const int i = j + diagonal - above;
            return i >= 0 && i < a.rows ? a(i, j) : kPoison;
          })};
}

Dense packed(cublasFillMode_t fill, const Dense& a) {
  Dense result = triangle(fill, a);
  std::erase_if(result.values, [](Number value) { return std::isnan(value.real()); });
  result.rows = result.values.size();
  result.columns = 1;
  return result;
}

TEST_F(Vectors, AreMultipliedByFullAndBandedMatrices) {
  for (const auto operation : kOperations) {
    for_types(ALL_TYPES(gemv), [&](auto gemv, Type type) {
      const Dense a = random(type, 75, 41);
      const Application p(type, applied(operation, a));
      OK(gemv(handle, operation, 75, 41, p.alpha, Placed(type, a), 78, p.x, -2, p.beta, p.y, 3));
      EXPECT_TRUE(p.y.holds(p.expected));
    });
    for_types(ALL_TYPES(gbmv), [&](auto gbmv, Type type) {
      const Dense a = random(type, 75, 41).band(4, 2);
      const Application p(type, applied(operation, a));
      OK(gbmv(handle, operation, 75, 41, 4, 2, p.alpha, banded(type, a, 4, 2), 10, p.x, -2, p.beta, p.y, 3));
      EXPECT_TRUE(p.y.holds(p.expected));
    });
  }
}

TEST_F(Vectors, AreMultipliedInBatches) {
  const Dense a = random(CUDA_R_16BF, 9, 7), x = random(CUDA_R_16BF, 7, 2);
  const Placed left(CUDA_R_16BF, a), right(CUDA_R_16BF, x), y(CUDA_R_32F, Dense(9, 2, kPoison));
  const float one = 1, zero = 0;
  OK(cublasTSSgemvStridedBatched(handle, CUBLAS_OP_N, 9, 7, &one, left, 12, 0, right, 1, 10, &zero, y, 1, 12, 2));
  OK(cublasTSSgemvBatched(handle, CUBLAS_OP_N, 9, 7, &one, Pointers({left, left}), 12,
                          Pointers({right, right.column(1)}), 1, &one, Pointers({y, y.column(1)}), 1, 2));
  EXPECT_TRUE(y.holds(2.0 * (a * x)));
}

TEST_F(Vectors, AreMultipliedByOneTriangleOfAHermitianMatrix) {
  for (const auto fill : kFills) {
    for_types(cublasSsymv, cublasDsymv, cublasChemv, cublasZhemv, [&](auto hemv, Type type) {
      const Dense a = mirrored(type, 50, true);
      const Application p(type, a);
      const Dense stored = triangle(fill, a) + Number{0, 1} * Dense::identity(50);
      OK(hemv(handle, fill, 50, p.alpha, Placed(type, stored), 53, p.x, -2, p.beta, p.y, 3));
      EXPECT_TRUE(p.y.holds(p.expected));
    });
    const Dense a = mirrored(CUDA_C_32F, 50, true).band(2, 2);
    const bool lower = fill == CUBLAS_FILL_MODE_LOWER;
    const Application p(CUDA_C_32F, a), q(CUDA_C_32F, a);
    OK(cublasChbmv(handle, fill, 50, 2, p.alpha, banded(CUDA_C_32F, a, lower ? 2 : 0, lower ? 0 : 2), 6, p.x, -2,
                   p.beta, p.y, 3));
    OK(cublasChpmv(handle, fill, 50, q.alpha, Placed(CUDA_C_32F, packed(fill, a)), q.x, -2, q.beta, q.y, 3));
    EXPECT_TRUE(p.y.holds(p.expected));
    EXPECT_TRUE(q.y.holds(q.expected));
  }
}

TEST_F(Vectors, AreSolvedForWithEveryStorageOfATriangle) {
  constexpr Type kType = CUDA_C_64F;
  constexpr auto kDiagonal = CUBLAS_DIAG_NON_UNIT;
  for (const auto fill : kFills) {
    for (const auto operation : kOperations) {
      for (const int step : {1, 2, -1}) {
        const bool lower = fill == CUBLAS_FILL_MODE_LOWER;
        const Dense a = triangle(fill, dominant(kType, 40), 0).band(3, 3), solution = random(kType, 40);
        const Placed full(kType, triangle(fill, a)), band = banded(kType, a, lower ? 3 : 0, lower ? 0 : 3),
                                                     tight(kType, packed(fill, a)),
                                                     x = Placed::vector(kType, solution, step);
        const Dense image = applied(operation, a) * solution;
        OK(cublasZtrmv(handle, fill, operation, kDiagonal, 40, full, 43, x, step));
        EXPECT_TRUE(x.holds(image));
        OK(cublasZtbsv(handle, fill, operation, kDiagonal, 40, 3, band, 7, x, step));
        EXPECT_TRUE(x.holds(solution, 1e-12));
        OK(cublasZtpmv(handle, fill, operation, kDiagonal, 40, tight, x, step));
        OK(cublasZtrsv(handle, fill, operation, kDiagonal, 40, full, 43, x, step));
        EXPECT_TRUE(x.holds(solution, 1e-12));
      }
    }
  }
}

TEST_F(Vectors, UpdateMatrices) {
  for_types(cublasSger, cublasDger, cublasCgerc, cublasZgerc, [&](auto ger, Type type) {
    const Dense x = random(type, 40), y = random(type, 23), before = random(type, 40, 23);
    const Placed a(type, before);
    OK(ger(handle, 40, 23, Placed(type, 2.0), Placed::vector(type, x, 2), 2, Placed::vector(type, y, -1), -1, a, 43));
    EXPECT_TRUE(a.holds(2.0 * (x * y.adjoint()) + before));
  });
  constexpr Type kType = CUDA_C_32F;
  for (const auto fill : kFills) {
    const Dense x = random(kType, 40), y = random(kType, 40), before = mirrored(kType, 40, true);
    const Dense half = Number{2, 1} * (x * y.adjoint());
    const Dense after = before + half + half.adjoint();
    const Placed a(kType, triangle(fill, before)), tight(kType, Dense(820, 1, kPoison));
    OK(cublasCher2(handle, fill, 40, Placed(kType, Number{2, 1}), Placed(kType, x), 1, Placed(kType, y), 1, a, 43));
    EXPECT_TRUE(a.holds(triangle(fill, after)));
    OK(cublasCtrttp(handle, fill, 40, a, 43, tight));
    OK(cublasChpr(handle, fill, 40, Placed(CUDA_R_32F, 3.0), Placed(kType, x), 1, tight));
    OK(cublasCtpttr(handle, fill, 40, tight, a, 43));
    EXPECT_TRUE(tight.holds(packed(fill, after + 3.0 * (x * x.adjoint()))));
    EXPECT_TRUE(a.holds(triangle(fill, after + 3.0 * (x * x.adjoint()))));
  }
}

}  // namespace

// The common forms of mma, computed in the layout of their fragments.
//
// A vector holds one register of eight lanes: two rows, with the four lanes of a row in each half. Unpacking a register
// gives planes, each with one element in each lane (or a pair of integers). To multiply by one k, every lane of a row
// takes that k's element from its neighbour, which is a permutation within the halves. B is transposed beforehand.
#include "device/cpu/matrix.h"

#include <immintrin.h>

namespace heddle::device::cpu {
namespace {

using image::MatrixOperation;
using image::MatrixType;

constexpr unsigned kLanes = 32;
constexpr unsigned kQuarters = 4;  ///< Vectors in a register.

__m256i load(const uint32_t* registers, unsigned index, unsigned quarter) {
  return _mm256_load_si256(reinterpret_cast<const __m256i*>(registers + index * kLanes) + quarter);
}

void store(uint32_t* registers, unsigned index, unsigned quarter, __m256i value) {
  _mm256_store_si256(reinterpret_cast<__m256i*>(registers + index * kLanes) + quarter, value);
}

// Integers travel as __m256 too.
__m256 as_plane(__m256i bits) { return _mm256_castsi256_ps(bits); }
__m256i bits_in(__m256 plane) { return _mm256_castps_si256(plane); }

struct Floats {
  static __m256 add_product(__m256 sum, __m256 a, __m256 b) { return _mm256_fmadd_ps(a, b, sum); }

  /// The two columns of each lane, in the rows from 8 * `half` on.
  static void start(MatrixOperation op, const uint32_t* c, unsigned half, unsigned quarter, __m256 (&sums)[2]) {
    if (op.c == MatrixType::F16) return unpack_halves(load(c, half, quarter), sums);
    for (unsigned i = 0; i < 2; ++i) sums[i] = as_plane(load(c, 2 * half + i, quarter));
  }

  static void finish(MatrixOperation op, const uint32_t* /*c*/, uint32_t* d, unsigned half, unsigned quarter,
                     const __m256 (&sums)[2]) {
    if (op.d == MatrixType::F16) {
      const __m128i low = _mm256_cvtps_ph(sums[0], _MM_FROUND_TO_NEAREST_INT);
      const __m128i high = _mm256_cvtps_ph(sums[1], _MM_FROUND_TO_NEAREST_INT);
      return store(d, half, quarter, _mm256_set_m128i(_mm_unpackhi_epi16(low, high), _mm_unpacklo_epi16(low, high)));
    }
    for (unsigned i = 0; i < 2; ++i) store(d, 2 * half + i, quarter, bits_in(sums[i]));
  }

  static void unpack_halves(__m256i words, __m256 (&planes)[2]) {
    const __m128i lows_first = _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
    const __m128i first = _mm_shuffle_epi8(_mm256_castsi256_si128(words), lows_first);
    const __m128i second = _mm_shuffle_epi8(_mm256_extracti128_si256(words, 1), lows_first);
    planes[0] = _mm256_cvtph_ps(_mm_unpacklo_epi64(first, second));
    planes[1] = _mm256_cvtph_ps(_mm_unpackhi_epi64(first, second));
  }
};

struct F16 : Floats {
  static constexpr unsigned kPlanes = 2;
  static void unpack(MatrixType /*type*/, __m256i words, __m256 (&planes)[2]) { unpack_halves(words, planes); }
};

struct Bf16 : Floats {
  static constexpr unsigned kPlanes = 2;
  static void unpack(MatrixType /*type*/, __m256i words, __m256 (&planes)[2]) {
    planes[0] = as_plane(_mm256_slli_epi32(words, 16));
    planes[1] = as_plane(_mm256_and_si256(words, _mm256_set1_epi32(-(1 << 16))));
  }
};

struct Tf32 : Floats {
  static constexpr unsigned kPlanes = 1;
  static void unpack(MatrixType /*type*/, __m256i words, __m256 (&planes)[1]) {
    planes[0] = as_plane(_mm256_and_si256(words, _mm256_set1_epi32(-(1 << 13))));
  }
};

/// The products are summed first, which cannot overflow, and C is added last.
struct Bytes {
  static constexpr unsigned kPlanes = 2;

  static void unpack(MatrixType type, __m256i words, __m256 (&planes)[2]) {
    const auto high_bytes = [type](__m256i pairs) {
      return as_plane(type == MatrixType::S8 ? _mm256_srai_epi16(pairs, 8) : _mm256_srli_epi16(pairs, 8));
    };
    planes[0] = high_bytes(_mm256_slli_epi16(words, 8));
    planes[1] = high_bytes(words);
  }

  static __m256 add_product(__m256 sum, __m256 a, __m256 b) {
    return as_plane(_mm256_add_epi32(bits_in(sum), _mm256_madd_epi16(bits_in(a), bits_in(b))));
  }

  static void start(MatrixOperation /*op*/, const uint32_t* /*c*/, unsigned /*half*/, unsigned /*quarter*/,
                    __m256 (&sums)[2]) {
    sums[0] = sums[1] = _mm256_setzero_ps();
  }

  static void finish(MatrixOperation op, const uint32_t* c, uint32_t* d, unsigned half, unsigned quarter,
                     const __m256 (&sums)[2]) {
    for (unsigned i = 0; i < 2; ++i) {
      const __m256i a = load(c, 2 * half + i, quarter);
      const __m256i b = bits_in(sums[i]);
      __m256i total = _mm256_add_epi32(a, b);
      if (op.saturates) {
        const __m256i overflowed = (a ^ total) & (b ^ total);
        const __m256i limit = _mm256_srai_epi32(a, 31) ^ _mm256_set1_epi32(INT32_MAX);
        total = bits_in(_mm256_blendv_ps(as_plane(total), as_plane(limit), as_plane(overflowed)));
      }
      store(d, 2 * half + i, quarter, total);
    }
  }
};

/// One step along k: a register of B, and one of A for each eight rows.
template <typename Format>
struct Step {
  __m256 a[2][kQuarters][Format::kPlanes];
  /// By the lane of four that held it, and by plane: the even columns, then the odd ones.
  __m128 b[4][Format::kPlanes][2];

  void transpose_b(MatrixType type, const uint32_t* registers, unsigned index) {
    __m256 planes[kQuarters][Format::kPlanes];
#pragma GCC unroll 4
    for (unsigned q = 0; q < kQuarters; ++q) Format::unpack(type, load(registers, index, q), planes[q]);
#pragma GCC unroll 2
    for (unsigned p = 0; p < Format::kPlanes; ++p) {
      const __m256 low[] = {_mm256_unpacklo_ps(planes[0][p], planes[1][p]),
                            _mm256_unpacklo_ps(planes[2][p], planes[3][p])};
      const __m256 high[] = {_mm256_unpackhi_ps(planes[0][p], planes[1][p]),
                             _mm256_unpackhi_ps(planes[2][p], planes[3][p])};
      _mm256_storeu_ps(reinterpret_cast<float*>(b[0][p]), _mm256_shuffle_ps(low[0], low[1], 0x44));
      _mm256_storeu_ps(reinterpret_cast<float*>(b[1][p]), _mm256_shuffle_ps(low[0], low[1], 0xee));
      _mm256_storeu_ps(reinterpret_cast<float*>(b[2][p]), _mm256_shuffle_ps(high[0], high[1], 0x44));
      _mm256_storeu_ps(reinterpret_cast<float*>(b[3][p]), _mm256_shuffle_ps(high[0], high[1], 0xee));
    }
  }

  template <int Lane>
  __attribute__((always_inline)) void accumulate(unsigned half, __m256 (&sums)[kQuarters][2]) const {
#pragma GCC unroll 2
    for (unsigned p = 0; p < Format::kPlanes; ++p) {
      // Keeps the compiler from holding A and B in registers, of which there are too few.
      asm volatile("" : : "r"(this) : "memory");
      const __m256 even = _mm256_broadcast_ps(&b[Lane][p][0]);
      const __m256 odd = _mm256_broadcast_ps(&b[Lane][p][1]);
#pragma GCC unroll 4
      for (unsigned q = 0; q < kQuarters; ++q) {
        const __m256 row = _mm256_permute_ps(a[half][q][p], Lane * 0x55);
        sums[q][0] = Format::add_product(sums[q][0], row, even);
        sums[q][1] = Format::add_product(sums[q][1], row, odd);
      }
    }
  }
};

template <typename Format>
void multiply(MatrixOperation op, const uint32_t* a, uint32_t* d) {
  const unsigned halves = op.m / 8;
  const unsigned count = op.b_registers();
  const uint32_t* const b = a + halves * count * kLanes;
  const uint32_t* const c = b + count * kLanes;

  Step<Format> steps[2];
  for (unsigned s = 0; s < count; ++s) {
    steps[s].transpose_b(op.b, b, s);
    for (unsigned half = 0; half < halves; ++half) {
#pragma GCC unroll 4
      for (unsigned q = 0; q < kQuarters; ++q) Format::unpack(op.a, load(a, s * halves + half, q), steps[s].a[half][q]);
    }
  }
  for (unsigned half = 0; half < halves; ++half) {
    __m256 sums[kQuarters][2];
#pragma GCC unroll 4
    for (unsigned q = 0; q < kQuarters; ++q) Format::start(op, c, half, q, sums[q]);
    for (unsigned s = 0; s < count; ++s) {
      steps[s].template accumulate<0>(half, sums);
      steps[s].template accumulate<1>(half, sums);
      steps[s].template accumulate<2>(half, sums);
      steps[s].template accumulate<3>(half, sums);
    }
#pragma GCC unroll 4
    for (unsigned q = 0; q < kQuarters; ++q) Format::finish(op, c, d, half, q, sums[q]);
  }
}

void interleave(__m128i (&lines)[8]) {
  __m128i mixed[8];
#pragma GCC unroll 4
  for (unsigned i = 0; i < 4; ++i) {
    mixed[2 * i] = _mm_unpacklo_epi16(lines[i], lines[i + 4]);
    mixed[2 * i + 1] = _mm_unpackhi_epi16(lines[i], lines[i + 4]);
  }
  __builtin_memcpy(lines, mixed, sizeof mixed);
}

}  // namespace

void multiply_matrices(uint64_t operation, const uint32_t* inputs, uint32_t* outputs) {
  const MatrixOperation op = MatrixOperation::decode(operation);
  if (op.sparse || op.products() != 1) return multiply_elements(op, inputs, outputs);
  switch (op.a) {
    case MatrixType::F16: return multiply<F16>(op, inputs, outputs);
    case MatrixType::Bf16: return multiply<Bf16>(op, inputs, outputs);
    case MatrixType::Tf32: return multiply<Tf32>(op, inputs, outputs);
    case MatrixType::S8:
    case MatrixType::U8: return multiply<Bytes>(op, inputs, outputs);
    default: return multiply_elements(op, inputs, outputs);
  }
}

void load_matrices(const uint8_t* shared, const uint32_t* rows, uint32_t count, uint32_t transpose, uint32_t* outputs) {
  for (unsigned matrix = 0; matrix < count; ++matrix, rows += 8) {
    __m128i lines[8];
#pragma GCC unroll 8
    for (unsigned i = 0; i < 8; ++i) lines[i] = _mm_loadu_si128(reinterpret_cast<const __m128i*>(shared + rows[i]));
    if (transpose != 0) {
      // Three perfect shuffles swap the three bits of an element's row with those of its column.
      interleave(lines);
      interleave(lines);
      interleave(lines);
    }
#pragma GCC unroll 4
    for (unsigned q = 0; q < kQuarters; ++q)
      store(outputs, matrix, q, _mm256_set_m128i(lines[2 * q + 1], lines[2 * q]));
  }
}

}  // namespace heddle::device::cpu

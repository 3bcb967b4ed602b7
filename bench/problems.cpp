// The host side of each benchmark, which all peers share: sizes, inputs, launches and the expected result.
#include "problems.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>
#include <numeric>
#include <random>
#include <utility>

namespace bench {
namespace {

constexpr unsigned kBlock = 256;

constexpr unsigned blocks_for(int items, unsigned per_block = kBlock) { return (items + per_block - 1) / per_block; }

/// Values from `low` up to `high`, the same for every peer.
template <typename T>
std::vector<T> random_values(size_t count, double low, double high) {
  static std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): runs must be repeatable.
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(low + (high - low) * static_cast<double>(generator()) * 0x1p-31);
  return values;
}

template <typename T>
Buffer upload(Peer& peer, const std::vector<T>& values) {
  return peer.upload(values.data(), values.size() * sizeof(T));
}

template <typename T>
Buffer zeros(Peer& peer, size_t count) {
  return upload(peer, std::vector<T>(count));
}

/// Compares a buffer with `expected(index)`, called in order. The tolerance is relative for values above 1.
template <typename T, typename Expected>
void expect(Peer& peer, Buffer buffer, size_t count, double tolerance, Expected expected, size_t may_differ = 0) {
  std::vector<T> values(count);
  peer.download(values.data(), buffer, count * sizeof(T));
  for (size_t index = 0; index < count; ++index) {
    const double wanted = expected(index);
    if (std::abs(values[index] - wanted) <= tolerance * std::max(1.0, std::abs(wanted)) || may_differ-- > 0) continue;
    throw std::runtime_error("element " + std::to_string(index) + " is " + std::to_string(values[index]) +
                             ", but the host has " + std::to_string(wanted));
  }
}

Problem vector_add(Peer& peer) {
  constexpr int kCount = 8'000'000;
  const auto a = random_values<float>(kCount, -1, 1);
  const auto b = random_values<float>(kCount, -1, 1);
  Buffer sum = zeros<float>(peer, kCount);
  const std::vector<Argument> arguments{upload(peer, a), upload(peer, b), sum, kCount};
  return {[=, &peer] { peer.launch("vector_add", {blocks_for(kCount)}, {kBlock}, arguments); },
          [=, &peer] { expect<float>(peer, sum, kCount, 0, [&](size_t i) { return a[i] + b[i]; }); }};
}

Problem saxpy(Peer& peer) {
  constexpr int kCount = 8'000'000;
  constexpr float kScale = 2.5f;
  const auto x = random_values<float>(kCount, -1, 1);
  const auto y = random_values<float>(kCount, -1, 1);
  Buffer result = upload(peer, y);
  const std::vector<Argument> arguments{kCount, kScale, upload(peer, x), result};
  return {[=, &peer] { peer.launch("saxpy", {1024}, {kBlock}, arguments); },
          [=, &peer] { expect<float>(peer, result, kCount, 1e-6, [&](size_t i) { return kScale * x[i] + y[i]; }); }};
}

Problem reduction(Peer& peer) {
  constexpr int kCount = 1 << 22;
  const auto values = random_values<float>(kCount, 0, 1);
  Buffer sums = zeros<float>(peer, blocks_for(kCount));
  const std::vector<Argument> arguments{upload(peer, values), sums, kCount};
  return {[=, &peer] { peer.launch("reduce", {blocks_for(kCount)}, {kBlock}, arguments); },
          [=, &peer] {
            expect<float>(peer, sums, blocks_for(kCount), 1e-5, [&](size_t block) {
              return std::reduce(&values[block * kBlock], &values[block * kBlock] + kBlock, 0.0);
            });
          }};
}

/// Queues an inclusive scan of `data` in place. `totals` has a buffer for the blocks' sums at each level.
void launch_scan(Peer& peer, Buffer data, int count, const Buffer* totals) {
  const unsigned blocks = blocks_for(count);
  peer.launch("scan_blocks", {blocks}, {kBlock}, {data, *totals, count});
  if (blocks == 1) return;
  launch_scan(peer, *totals, static_cast<int>(blocks), totals + 1);
  peer.launch("add_totals", {blocks}, {kBlock}, {data, *totals, count});
}

Problem scan(Peer& peer) {
  constexpr int kCount = 1 << 21;
  const auto values = random_values<uint32_t>(kCount, 0, 100);
  Buffer data = upload(peer, values);
  std::vector<Buffer> totals;
  for (int count = kCount; count > 1; count = blocks_for(count))
    totals.push_back(zeros<uint32_t>(peer, blocks_for(count)));
  return {[=, &peer] { launch_scan(peer, data, kCount, totals.data()); },
          [=, &peer] {
            uint32_t sum = 0;
            expect<uint32_t>(peer, data, kCount, 0, [&](size_t i) { return sum += values[i]; });
          }};
}

Problem matmul(Peer& peer) {
  constexpr int kSide = 512;
  const auto a = random_values<float>(kSide * kSide, -1, 1);
  const auto b = random_values<float>(kSide * kSide, -1, 1);
  Buffer product = zeros<float>(peer, kSide * kSide);
  const std::vector<Argument> arguments{upload(peer, a), upload(peer, b), product, kSide};
  return {[=, &peer] { peer.launch("matmul", {kSide / 16, kSide / 16}, {16, 16}, arguments); },
          [=, &peer] {
            expect<float>(peer, product, kSide * kSide, 1e-4, [&](size_t i) {
              double sum = 0;
              for (int k = 0; k < kSide; ++k) sum += a[i / kSide * kSide + k] * b[k * kSide + i % kSide];
              return sum;
            });
          }};
}

Problem transpose(Peer& peer) {
  constexpr int kSide = 2048;
  const auto in = random_values<float>(kSide * kSide, -1, 1);
  Buffer out = zeros<float>(peer, in.size());
  const std::vector<Argument> arguments{upload(peer, in), out, kSide};
  return {[=, &peer] { peer.launch("transpose", {kSide / 32, kSide / 32}, {32, 8}, arguments); },
          [=, &peer] {
            expect<float>(peer, out, in.size(), 0, [&](size_t i) { return in[i % kSide * kSide + i / kSide]; });
          }};
}

Problem stencil(Peer& peer) {
  constexpr int kSide = 2000;
  const auto in = random_values<float>(kSide * kSide, 0, 1);
  Buffer out = zeros<float>(peer, in.size());
  const std::vector<Argument> arguments{upload(peer, in), out, kSide, kSide};
  return {[=, &peer] { peer.launch("stencil", {blocks_for(kSide, 16), blocks_for(kSide, 16)}, {16, 16}, arguments); },
          [=, &peer] {
            expect<float>(peer, out, in.size(), 1e-6, [&](size_t i) {
              const auto inside = [](size_t at) { return at > 0 && at < kSide - 1; };
              if (!inside(i % kSide) || !inside(i / kSide)) return 0.0;
              return 0.2 * (in[i] + in[i - 1] + in[i + 1] + in[i - kSide] + in[i + kSide]);
            });
          }};
}

Problem black_scholes(Peer& peer) {
  constexpr int kCount = 1'000'000;
  constexpr float kRate = 0.02f;
  constexpr float kVolatility = 0.3f;
  const auto price = random_values<float>(kCount, 5, 30);
  const auto strike = random_values<float>(kCount, 1, 100);
  const auto years = random_values<float>(kCount, 0.25, 10);
  Buffer calls = zeros<float>(peer, kCount);
  Buffer puts = zeros<float>(peer, kCount);
  const std::vector<Argument> arguments{
      calls, puts, upload(peer, price), upload(peer, strike), upload(peer, years), kRate, kVolatility, kCount};
  return {[=, &peer] { peer.launch("black_scholes", {blocks_for(kCount)}, {kBlock}, arguments); },
          [=, &peer] {
            const auto value = [&](size_t i, double side) {
              const auto normal = [](double d) { return std::erfc(-d / std::numbers::sqrt2) / 2; };
              const double spread = kVolatility * std::sqrt(double{years[i]});
              const double discounted = strike[i] * std::exp(-kRate * double{years[i]});
              const double d1 = std::log(price[i] / discounted) / spread + spread / 2;
              return side * (price[i] * normal(side * d1) - discounted * normal(side * (d1 - spread)));
            };
            expect<float>(peer, calls, kCount, 1e-4, [&](size_t i) { return value(i, 1); });
            expect<float>(peer, puts, kCount, 1e-4, [&](size_t i) { return value(i, -1); });
          }};
}

Problem mandelbrot(Peer& peer) {
  constexpr int kSide = 768;
  constexpr int kMostSteps = 256;
  Buffer steps = zeros<int>(peer, kSide * kSide);
  const std::vector<Argument> arguments{steps, kSide, kSide, kMostSteps};
  const auto expected = [](size_t i) {
    const size_t row = i / kSide;
    const float cx = -2.0f + 3.0f * static_cast<float>(i % kSide) / kSide;
    const float cy = -1.5f + 3.0f * static_cast<float>(row) / kSide;
    int count = 0;
    for (float x = 0, y = 0; count < kMostSteps && x * x + y * y <= 4; ++count) {
      y = 2 * std::exchange(x, x * x - y * y + cx) * y + cy;
    }
    return count;
  };
  // Compilers may fuse different products, and at the edge of the set one rounding changes the count.
  constexpr size_t kMayDiffer = kSide * kSide / 500;
  return {[=, &peer] { peer.launch("mandelbrot", {kSide / 16, kSide / 16}, {16, 16}, arguments); },
          [=, &peer] { expect<int>(peer, steps, kSide * kSide, 0, expected, kMayDiffer); }};
}

Problem nbody(Peer& peer) {
  constexpr int kCount = 4096;
  constexpr float kSoftening = 0.01f;
  const auto bodies = random_values<float>(4 * kCount, 0, 1);  // x, y, z and mass.
  Buffer accelerations = zeros<float>(peer, bodies.size());
  const std::vector<Argument> arguments{upload(peer, bodies), accelerations, kSoftening, kCount};
  return {[=, &peer] { peer.launch("nbody", {kCount / kBlock}, {kBlock}, arguments); },
          [=, &peer] {
            expect<float>(peer, accelerations, bodies.size(), 5e-3, [&](size_t i) {
              const float* const self = &bodies[i / 4 * 4];
              double sum = 0;
              for (size_t other = 0; other < bodies.size() && i % 4 != 3; other += 4) {
                double squared = kSoftening;
                for (int axis = 0; axis < 3; ++axis) squared += std::pow(bodies[other + axis] - self[axis], 2);
                sum += (bodies[other + i % 4] - bodies[i]) * bodies[other + 3] / (squared * std::sqrt(squared));
              }
              return sum;
            });
          }};
}

Problem spmv(Peer& peer) {
  constexpr int kRows = 200'000;
  std::vector<int> starts = random_values<int>(kRows + 1, 1, 40);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  // Columns lie in a band around the diagonal, as in a mesh.
  std::vector<int> columns = random_values<int>(starts.back(), -2000, 2000);
  for (int row = 0; row < kRows; ++row) {
    for (int k = starts[row]; k < starts[row + 1]; ++k) columns[k] = (row + columns[k] + kRows) % kRows;
    std::sort(columns.begin() + starts[row], columns.begin() + starts[row + 1]);
  }
  const auto values = random_values<float>(columns.size(), -1, 1);
  const auto x = random_values<float>(kRows, -1, 1);
  Buffer y = zeros<float>(peer, kRows);
  const std::vector<Argument> arguments{
      kRows, upload(peer, starts), upload(peer, columns), upload(peer, values), upload(peer, x), y};
  return {[=, &peer] { peer.launch("spmv", {blocks_for(kRows)}, {kBlock}, arguments); },
          [=, &peer] {
            expect<float>(peer, y, kRows, 1e-5, [&](size_t row) {
              double sum = 0;
              for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
              return sum;
            });
          }};
}

Problem histogram(Peer& peer) {
  constexpr int kCount = 8'000'000;
  constexpr size_t kBins = 256;
  const auto bytes = random_values<uint8_t>(kCount, 0, kBins);
  Buffer bins = zeros<uint32_t>(peer, kBins);
  const std::vector<Argument> arguments{upload(peer, bytes), kCount, bins};
  return {[=, &peer] { peer.launch("histogram", {256}, {kBlock}, arguments); },
          [=, &peer] {
            std::vector<uint32_t> counts(kBins);
            for (const uint8_t byte : bytes) ++counts[byte];
            expect<uint32_t>(peer, bins, kBins, 0, [&](size_t bin) { return counts[bin]; });
          }};
}

}  // namespace

Problem make_problem(const std::string& name, Peer& peer) {
  const std::map<std::string, Problem (*)(Peer&)> makers{{"black_scholes", black_scholes},
                                                         {"histogram", histogram},
                                                         {"mandelbrot", mandelbrot},
                                                         {"matmul", matmul},
                                                         {"nbody", nbody},
                                                         {"reduction", reduction},
                                                         {"saxpy", saxpy},
                                                         {"scan", scan},
                                                         {"spmv", spmv},
                                                         {"stencil", stencil},
                                                         {"transpose", transpose},
                                                         {"vector_add", vector_add}};
  const auto found = makers.find(name);
  if (found == makers.end()) throw std::runtime_error("problems.cpp has no problem of this name");
  return found->second(peer);
}

}  // namespace bench

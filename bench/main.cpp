// Times one benchmark on one peer. Prints the peer's description, then the milliseconds of each run, a line each.
#include <chrono>
#include <cstdio>

#include "problems.h"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr int kWarmUpRuns = 3;
constexpr size_t kLeastRuns = 3;

void measure(const std::string& name, Milliseconds budget) {
  const std::unique_ptr<Peer> peer = make_peer(name);
  const auto time = [&](const Problem& problem) {
    const Clock::time_point start = Clock::now();
    problem.run();
    peer->finish();
    return Milliseconds(Clock::now() - start);
  };

  const Problem timed = make_problem(name, *peer);
  for (int run = 0; run < kWarmUpRuns; ++run) time(timed);
  std::vector<Milliseconds> times;
  while (times.size() < kLeastRuns || budget.count() > 0) budget -= times.emplace_back(time(timed));

  // The check comes last, on fresh inputs, so that it sees the same code as the timed runs.
  const Problem checked = make_problem(name, *peer);
  time(checked);
  checked.check();

  std::puts(peer->description().c_str());
  for (const Milliseconds each : times) std::printf("%.4f\n", each.count());
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  if (count != 3) {
    std::fprintf(stderr, "usage: %s KERNEL MILLISECONDS\n", arguments[0]);
    return 2;
  }
  try {
    bench::measure(arguments[1], bench::Milliseconds(std::stod(arguments[2])));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", arguments[1], error.what());
    return 1;
  }
}

#include "runtime/advice.h"

#include <iterator>

namespace heddle::runtime {
namespace {

constexpr uint64_t kPageBytes = 4096;

uint64_t end_page(uint64_t address, uint64_t bytes) { return (address + bytes + kPageBytes - 1) / kPageBytes; }

Advice advice_at(const std::map<uint64_t, Advice>& runs, uint64_t page) {
  const auto after = runs.upper_bound(page);
  return after == runs.begin() ? Advice{} : std::prev(after)->second;
}

}  // namespace

void AdviceMap::change(uint64_t address, uint64_t bytes, const std::function<void(Advice&)>& edit) {
  const std::lock_guard lock(mutex_);
  const auto split = [&](uint64_t page) { return runs_.emplace(page, advice_at(runs_, page)).first; };
  const auto first = split(address / kPageBytes);
  const auto end = split(end_page(address, bytes));
  for (auto run = first; run != end; ++run) edit(run->second);
}

Advice AdviceMap::common(uint64_t address, uint64_t bytes) const {
  const std::lock_guard lock(mutex_);
  Advice all = advice_at(runs_, address / kPageBytes);
  const uint64_t end = end_page(address, bytes);
  for (auto run = runs_.upper_bound(address / kPageBytes); run != runs_.end() && run->first < end; ++run) {
    const Advice& one = run->second;
    all.read_mostly = all.read_mostly && one.read_mostly;
    all.accessed_by &= one.accessed_by;
    if (all.preferred != one.preferred) all.preferred = Advice::kNowhere;
    if (all.last_prefetch != one.last_prefetch) all.last_prefetch = Advice::kNowhere;
  }
  return all;
}

}  // namespace heddle::runtime

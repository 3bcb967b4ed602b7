// What a program has said about the pages of a managed allocation. No page moves, but programs read this back.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

namespace heddle::runtime {

struct Advice {
  /// A location is a device's ordinal, or one of these.
  static constexpr int kHost = -1;
  static constexpr int kNowhere = -2;

  bool read_mostly = false;
  int preferred = kNowhere;
  int last_prefetch = kNowhere;
  uint64_t accessed_by = 0;  ///< Bit 0 for the host, then one for each device.

  bool operator==(const Advice&) const = default;
};

/// Ranges are widened to whole pages.
class AdviceMap {
 public:
  void change(uint64_t address, uint64_t bytes, const std::function<void(Advice&)>& edit);
  /// What holds for every page of the range.
  Advice common(uint64_t address, uint64_t bytes) const;

 private:
  mutable std::mutex mutex_;
  std::map<uint64_t, Advice> runs_;  ///< By first page; each lasts until the next. Pages before the first have none.
};

}  // namespace heddle::runtime

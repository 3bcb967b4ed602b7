// Which values of a selector share compiled code. docs/cache.md explains selectors.
#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "image/kernel.h"

namespace heddle::image {

/// Counts from 0 to this share their code.
inline constexpr uint32_t kLowCount = 4;
/// Each choice below this has its own code.
inline constexpr uint32_t kChoices = 32;

/// The ranges of one selector do not overlap, so a launch has the same variant whichever launches came before it.
inline Assumption assume(const Selector& selector, uint32_t value) {
  const uint32_t first_wide = selector.counts ? kLowCount + 1 : kChoices;
  if (value >= first_wide) return {selector.field, first_wide, UINT32_MAX};
  return selector.counts ? Assumption{selector.field, 0, kLowCount} : Assumption{selector.field, value, value};
}

/// Whether the compiler can make use of it.
inline bool is_narrow(const Assumption& assumption) { return assumption.high < kChoices; }

/// Nothing if the field lies outside `parameters`.
inline std::optional<uint32_t> read_field(std::span<const std::byte> parameters, const Field& field) {
  if (uint64_t{field.offset} + field.size > parameters.size()) return std::nullopt;
  uint32_t value = 0;
  std::memcpy(&value, &parameters[field.offset], field.size);
  return value;
}

}  // namespace heddle::image

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace heddle {

/// An environment variable that Heddle reads. All are declared in base/settings.def.
struct Setting {
  const char* name;
  const char* fallback;
  const char* description;

  /// The variable's value, or the fallback when it is unset or empty.
  std::string text() const;
  /// False for "", "0", "false" and "off".
  bool flag() const;
  /// A whole number with an optional K, M or G suffix (powers of 1024). Throws InvalidValue for anything else.
  uint64_t number() const;
  /// Whether the comma-separated value holds `word`.
  bool has(std::string_view word) const;
};

namespace settings {
#define HEDDLE_SETTING(id, name, fallback, description) inline constexpr Setting id{name, fallback, description};
#include "base/settings.def"
#undef HEDDLE_SETTING

std::span<const Setting> all();
}  // namespace settings

/// Whether a comma-separated list holds `word`.
bool list_has(std::string_view list, std::string_view word);

}  // namespace heddle

#include "base/settings.h"

#include <charconv>
#include <cstdlib>

#include "base/error.h"

namespace heddle {

std::string Setting::text() const {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

bool Setting::flag() const {
  const std::string value = text();
  return !value.empty() && value != "0" && value != "false" && value != "off";
}

uint64_t Setting::number() const {
  const std::string value = text();
  const char* const end = value.data() + value.size();
  uint64_t result = 0;
  auto [rest, error] = std::from_chars(value.data(), end, result);
  size_t shift = 0;
  if (const size_t unit = std::string_view("KMG").find(*rest); unit != std::string_view::npos) {
    shift = 10 * (unit + 1);
    ++rest;
  }
  if (error != std::errc() || rest != end || result > (UINT64_MAX >> shift)) {
    fail(Status::InvalidValue, "{} must be a whole number, with K, M or G if wanted, but is '{}'", name, value);
  }
  return result << shift;
}

bool Setting::has(std::string_view word) const { return list_has(text(), word); }

bool list_has(std::string_view list, std::string_view word) {
  while (true) {
    const size_t comma = list.find(',');
    if (list.substr(0, comma) == word) return true;
    if (comma == std::string_view::npos) return false;
    list.remove_prefix(comma + 1);
  }
}

std::span<const Setting> settings::all() {
  static constexpr Setting kAll[] = {
#define HEDDLE_SETTING(id, name, fallback, description) id,
#include "base/settings.def"
#undef HEDDLE_SETTING
  };
  return kAll;
}

}  // namespace heddle

// Turns plain structs into bytes and back, for the cache and the compiler's socket. Members are found by structured
// binding, so a new member can never be left out. Both ends must come from the same build.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"

namespace heddle::image {
namespace serial {

struct AnyMember {
  template <typename T>
  operator T() const&&;
};

template <typename T, typename... Members>
consteval size_t count_members() {
  if constexpr (requires { T{Members{}..., AnyMember{}}; }) {
    return count_members<T, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

template <typename T, typename Visitor>
void visit_members(T& value, Visitor& visitor) {
  constexpr size_t kCount = count_members<std::remove_const_t<T>>();
  static_assert(kCount >= 1 && kCount <= 14);
#define HEDDLE_MEMBERS(count, ...)   \
  if constexpr (kCount == (count)) { \
    auto& [__VA_ARGS__] = value;     \
    visitor.all(__VA_ARGS__);        \
  }
  HEDDLE_MEMBERS(1, a)
  HEDDLE_MEMBERS(2, a, b)
  HEDDLE_MEMBERS(3, a, b, c)
  HEDDLE_MEMBERS(4, a, b, c, d)
  HEDDLE_MEMBERS(5, a, b, c, d, e)
  HEDDLE_MEMBERS(6, a, b, c, d, e, f)
  HEDDLE_MEMBERS(7, a, b, c, d, e, f, g)
  HEDDLE_MEMBERS(8, a, b, c, d, e, f, g, h)
  HEDDLE_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  HEDDLE_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  HEDDLE_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  HEDDLE_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  HEDDLE_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  HEDDLE_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
#undef HEDDLE_MEMBERS
}

/// Has no padding and points at nothing, so its bytes are its value.
template <typename T>
concept Flat = std::has_unique_object_representations_v<T> && std::is_trivial_v<T> && !std::is_pointer_v<T>;

struct Writer {
  std::string bytes;

  template <typename... Values>
  void all(const Values&... values) {
    (one(values), ...);
  }
  void one(const std::string& text) {
    one(uint64_t{text.size()});
    bytes += text;
  }
  template <typename T>
  void one(const std::vector<T>& items) {
    one(uint64_t{items.size()});
    for (const T& item : items) one(item);
  }
  template <typename T>
  void one(const std::optional<T>& value) {
    one(value.has_value());
    if (value) one(*value);
  }
  template <typename T>
  void one(const T& value) {
    if constexpr (Flat<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      visit_members(value, *this);
    }
  }
};

struct Reader {
  std::string_view rest;

  void need(uint64_t size) const {
    if (size > rest.size()) fail(Status::Unknown, "a record needs {} more bytes, but has {}", size, rest.size());
  }
  std::string_view take(uint64_t size) {
    need(size);
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }
  template <typename T>
  T get() {
    T value{};
    one(value);
    return value;
  }

  template <typename... Values>
  void all(Values&... values) {
    (one(values), ...);
  }
  void one(std::string& text) { text = take(get<uint64_t>()); }
  template <typename T>
  void one(std::vector<T>& items) {
    const auto count = get<uint64_t>();
    need(count);
    items.resize(count);
    for (T& item : items) one(item);
  }
  template <typename T>
  void one(std::optional<T>& value) {
    if (get<bool>()) value = get<T>();
  }
  template <typename T>
  void one(T& value) {
    if constexpr (Flat<T>) {
      take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    } else {
      visit_members(value, *this);
    }
  }
};

}  // namespace serial

template <typename... Values>
std::string serialize(const Values&... values) {
  serial::Writer writer;
  writer.all(values...);
  return std::move(writer.bytes);
}

/// Throws if the bytes are too few or too many.
template <typename T>
T deserialize(std::string_view bytes) {
  serial::Reader reader{bytes};
  T value = reader.get<T>();
  if (!reader.rest.empty()) fail(Status::Unknown, "a record has {} bytes too many", reader.rest.size());
  return value;
}

}  // namespace heddle::image

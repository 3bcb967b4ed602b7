// What the entry points of every foreign ABI share.
#pragma once

#include <type_traits>

#include "base/error.h"

/// Starts the definition of heddle_NAME, at the start of a line, where the generator looks for it.
#define HEDDLE_API extern "C" __attribute__((visibility("default")))

/// Defines heddle_NAME as another name of heddle_TARGET, which is in the same file.
#define HEDDLE_ALIAS(name, target) \
  HEDDLE_API decltype(heddle_##target) heddle_##name __attribute__((alias("heddle_" #target)))

HEDDLE_API void heddle_report_unimplemented(const char* name);

namespace heddle::api {

/// The status of the exception being handled. Its message is printed once if the status alone cannot convey the
/// cause, and always under HEDDLE_LOG=errors.
Status handle_exception(const char* function) noexcept;

/// Runs the body of an entry point, which returns nothing or a Status. No exception gets past it.
template <typename Body>
Status guard(const Body& body, const char* function = __builtin_FUNCTION()) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return Status::Success;
    } else {
      return body();
    }
  } catch (...) {
    return handle_exception(function);
  }
}

[[noreturn]] void fail_argument(const char* message);

/// Throws InvalidValue unless `condition` holds.
inline void require(bool condition, const char* message) {
  if (!condition) fail_argument(message);
}

/// What a pointer argument points to. Throws InvalidValue if it is null.
template <typename T>
T& deref(T* pointer) {
  require(pointer != nullptr, "a pointer argument is null");
  return *pointer;
}

/// Writes a result that the caller need not ask for.
template <typename T>
void set_optional(T* pointer, std::type_identity_t<T> value) {
  if (pointer) *pointer = value;
}

}  // namespace heddle::api

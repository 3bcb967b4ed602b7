// What NVML's entry points share. They see every device, whatever CUDA_VISIBLE_DEVICES says, and never start the
// runtime: programs call them before a fork, so that the child can still use CUDA.
#pragma once

#include <string_view>

#include "device/device.h"
#include "nvml_entries.h"

namespace heddle::nvml {

using namespace api;

/// Throws NotInitialized unless nvmlInit has been called more often than nvmlShutdown.
void check_initialized();

nvmlReturn_t to_result(Status status);

/// Runs the body of an entry point, which returns nothing or NVML's own code.
template <typename Body>
nvmlReturn_t call(const Body& body, const char* function = __builtin_FUNCTION()) noexcept {
  nvmlReturn_t result = NVML_SUCCESS;
  const Status status = guard(
      [&] {
        check_initialized();
        if constexpr (std::is_void_v<decltype(body())>) {
          body();
        } else {
          result = body();
        }
      },
      function);
  return status == Status::Success ? result : to_result(status);
}

inline nvmlReturn_t copy_text(char* out, unsigned capacity, std::string_view text) {
  require(out != nullptr, "the output is null");
  if (text.size() >= capacity) return NVML_ERROR_INSUFFICIENT_SIZE;
  out[text.copy(out, capacity)] = '\0';
  return NVML_SUCCESS;
}

}  // namespace heddle::nvml

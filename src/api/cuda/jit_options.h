#pragma once

#include <chrono>
#include <cstring>

#include "api/cuda/common.h"

namespace heddle::cuda {

/// The options of a load or a link. Most tune NVIDIA's compiler and mean nothing to ours; the rest are outputs.
class JitOptions {
 public:
  JitOptions() = default;
  JitOptions(unsigned count, const CUjit_option* options, void** values) {
    require(count == 0 || (options && values), "the JIT options are null");
    for (unsigned i = 0; i < count; ++i) {
      require(static_cast<unsigned>(options[i]) < CU_JIT_NUM_OPTIONS, "unknown JIT option");
      values_[options[i]] = &values[i];
    }
    info_ = log_of(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
    errors_ = log_of(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
    if (void** symbols = values_[CU_JIT_GLOBAL_SYMBOL_COUNT]; symbols && static_cast<unsigned>(number(*symbols)) != 0) {
      fail(Status::NotSupported, "CU_JIT_GLOBAL_SYMBOL_NAMES is not implemented");
    }
  }

  /// Runs `load`, and fills the logs.
  template <typename Load>
  auto run(const Load& load) const {
    const auto start = std::chrono::steady_clock::now();
    try {
      auto result = load();
      finish("", std::chrono::steady_clock::now() - start);
      return result;
    } catch (const Error& error) {
      finish(error.what(), std::chrono::steady_clock::now() - start);
      throw;
    }
  }

 private:
  /// The capacity is read once, since its slot then holds the length, and a link writes after each step.
  struct Log {
    char* buffer = nullptr;
    unsigned capacity = 0;
    void** length = nullptr;

    void write(std::string_view text) const {
      if (!buffer || capacity == 0) return;
      const size_t count = text.copy(buffer, capacity - 1);
      buffer[count] = '\0';
      give(length, count);
    }
  };

  void finish(std::string_view error, std::chrono::duration<float, std::milli> time) const {
    info_.write("");
    errors_.write(error);
    const float milliseconds = time.count();
    if (void** slot = values_[CU_JIT_WALL_TIME])
      std::memcpy(static_cast<void*>(slot), &milliseconds, sizeof milliseconds);
  }

  Log log_of(CUjit_option buffer, CUjit_option size) const {
    if (!values_[buffer] || !values_[size]) return {};
    return {static_cast<char*>(*values_[buffer]), static_cast<unsigned>(number(*values_[size])), values_[size]};
  }

  std::array<void**, CU_JIT_NUM_OPTIONS> values_{};
  Log info_;
  Log errors_;
};

}  // namespace heddle::cuda

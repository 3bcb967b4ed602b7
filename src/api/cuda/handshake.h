// The challenge with which cudart checks, at start-up, that it is talking to a driver.
#pragma once

#include <array>
#include <cstdint>

namespace heddle::cuda {

struct Challenge {
  uint32_t version;
  uint64_t seconds;
  const void* runtime_table;
  const void* handshake_table;
  const void* handshake_function;
};

std::array<uint8_t, 16> answer(const Challenge& challenge);

}  // namespace heddle::cuda

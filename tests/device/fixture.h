#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <fstream>
#include <iterator>
#include <type_traits>

#include "device/device.h"
#include "image/cpu_abi.h"

namespace heddle::device {

using image::BlockResult;
using image::CpuBlock;

inline Address address_of(const volatile void* pointer) { return reinterpret_cast<Address>(pointer); }

/// The status that `action` throws, or Success.
template <typename Action>
Status status_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.status();
  }
  return Status::Success;
}

inline BlockResult done_if(bool condition) { return condition ? BlockResult::Done : BlockResult::Waiting; }

class DeviceTest : public testing::Test {
 protected:
  static image::CompiledKernel forwarding_kernel() {
    std::ifstream file(FORWARD_KERNEL, std::ios::binary);
    return {.info = {}, .object = std::string(std::istreambuf_iterator<char>(file), {})};
  }

  /// Runs `body(block)` for each block. It may return a BlockResult, and may take the object's label as well.
  template <typename Body>
  void launch(Queue& on, Launch shape, Body body) {
    struct Parameters {
      BlockResult (*call)(CpuBlock*, char);
      Body body;
    };
    const auto call = [](CpuBlock* block, char label) {
      const Body& function = static_cast<const Parameters*>(block->parameters)->body;
      if constexpr (std::is_invocable_v<Body, CpuBlock&, char>) {
        function(*block, label);
      } else if constexpr (std::is_void_v<std::invoke_result_t<Body, CpuBlock&>>) {
        function(*block);
      } else {
        return function(*block);
      }
      return BlockResult::Done;
    };
    const Parameters parameters{call, body};
    if (shape.kernel == nullptr) shape.kernel = kernel;
    if (shape.block[0] == 0) shape.block = {32, 1, 1};
    shape.parameters = std::as_bytes(std::span(&parameters, 1));
    on.launch(shape);
  }

  template <typename Body>
  void run(uint32_t blocks, Body body) {
    launch(*queue, {.grid = {blocks, 1, 1}}, body);
    queue->finish();
  }

  void expect_fault(Status status, const std::string& text) {
    const std::optional<Error> fault = session->fault();
    ASSERT_TRUE(fault);
    EXPECT_EQ(fault->status(), status);
    EXPECT_NE(std::string(fault->what()).find(text), std::string::npos) << fault->what();
  }

  Device& device = *devices().front();
  std::unique_ptr<Session> session = device.create_session();
  std::unique_ptr<Queue> queue = session->create_queue();
  std::shared_ptr<const Kernel> kernel = device.load("probe", forwarding_kernel());
};

}  // namespace heddle::device

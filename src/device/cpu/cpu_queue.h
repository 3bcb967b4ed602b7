#pragma once

#include <memory>

#include "device/cpu/command_list.h"
#include "device/device.h"

namespace heddle::device::cpu {

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(std::shared_ptr<CommandList> commands) : commands_(std::move(commands)) {}

  void launch(const Launch& launch) override;
  void copy(Pitched to, Pitched from, Extent extent) override;
  void fill(Pitched to, Extent extent, uint32_t pattern, uint32_t pattern_bytes) override;
  void call_host(std::function<void()> function) override;
  void call_provider(std::function<void()> routine) override;
  void share(Routine routine) override;
  std::shared_ptr<Marker> mark(bool timed) override;
  void wait_for(std::shared_ptr<Marker> marker) override;
  bool idle() const override { return commands_->timeline()->reached(commands_->appended()); }
  void finish() override { commands_->timeline()->wait(commands_->appended()); }

 private:
  void transfer(const TransferCommand& transfer);
  void call(Command::Kind kind, std::function<void()> function);

  std::shared_ptr<CommandList> commands_;
};

}  // namespace heddle::device::cpu

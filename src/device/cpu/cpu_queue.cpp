#include "device/cpu/cpu_queue.h"

namespace heddle::device::cpu {

void CpuQueue::launch(const Launch& launch) {
  if (launch.grid[0] == 0 || launch.grid[1] == 0 || launch.grid[2] == 0) return;
  commands_->append(Command::Kind::Grid, [&](Command& command, uint64_t /*point*/) {
    command.grid.assign(launch, commands_->session(), commands_->workers());
  });
}

void CpuQueue::copy(Pitched to, Pitched from, Extent extent) { transfer({to, from, extent}); }

void CpuQueue::fill(Pitched to, Extent extent, uint32_t pattern, uint32_t pattern_bytes) {
  if (pattern_bytes != 1 && pattern_bytes != 2 && pattern_bytes != 4) {
    fail(Status::InvalidValue, "a fill pattern has 1, 2 or 4 bytes, not {}", pattern_bytes);
  }
  transfer({to, {}, extent, pattern, pattern_bytes});
}

void CpuQueue::transfer(const TransferCommand& transfer) {
  if (transfer.extent.row_bytes == 0 || transfer.extent.rows == 0 || transfer.extent.slices == 0) return;
  commands_->append(Command::Kind::Transfer,
                    [&](Command& command, uint64_t /*point*/) { command.transfer = transfer; });
}

void CpuQueue::call_host(std::function<void()> function) { call(Command::Kind::HostCall, std::move(function)); }

void CpuQueue::call_provider(std::function<void()> routine) { call(Command::Kind::ProviderCall, std::move(routine)); }

void CpuQueue::share(Routine routine) {
  if (routine.pieces == 0) return;
  commands_->append(Command::Kind::Routine,
                    [&](Command& command, uint64_t /*point*/) { command.routine = std::move(routine); });
}

void CpuQueue::call(Command::Kind kind, std::function<void()> function) {
  commands_->append(kind, [&](Command& command, uint64_t /*point*/) { command.function = std::move(function); });
}

std::shared_ptr<Marker> CpuQueue::mark(bool timed) {
  auto marker = std::make_shared<CpuMarker>();
  marker->timeline = commands_->timeline();
  marker->point = commands_->appended();
  if (!timed) return marker;
  if (marker->reached()) {
    marker->time = platform::steady_nanoseconds();
    return marker;
  }
  commands_->append(Command::Kind::Timestamp, [&](Command& command, uint64_t point) {
    marker->point = point;
    command.marker = marker;
  });
  return marker;
}

void CpuQueue::wait_for(std::shared_ptr<Marker> marker) {
  if (marker->reached()) return;
  std::shared_ptr<CpuMarker> ours = std::dynamic_pointer_cast<CpuMarker>(marker);
  if (ours == nullptr) return call_host([marker = std::move(marker)] { marker->wait(); });
  if (ours->timeline == commands_->timeline()) return;
  commands_->append(Command::Kind::Wait,
                    [&](Command& command, uint64_t /*point*/) { command.marker = std::move(ours); });
}

}  // namespace heddle::device::cpu

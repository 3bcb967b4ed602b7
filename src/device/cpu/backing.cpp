#include "device/cpu/backing.h"

namespace heddle::device::cpu {

CpuBacking::CpuBacking(Memory& memory, uint64_t bytes)
    : pages_(platform::SharedPages::create(bytes)), charged_(&memory) {
  memory.charge(bytes);
}

CpuBacking::~CpuBacking() {
  if (charged_ != nullptr) charged_->refund(pages_.bytes());
}

void CpuBacking::set_access(Address address, uint64_t bytes, Access access) {
  if (access == Access::None) return platform::close_pages(address, bytes);
  if (!(access == Access::Read ? platform::open_pages_to_read(address, bytes) : platform::open_pages(address, bytes))) {
    fail(Status::OutOfMemory, "the operating system refuses access to {} bytes at {:#x}", bytes, address);
  }
}

}  // namespace heddle::device::cpu

#include "runtime/device.h"

#include "runtime/context.h"

namespace heddle::runtime {

Device::Device(int ordinal, device::Device& backend)
    : ordinal_(ordinal), backend_(backend), primary_(handles::reserve(HandleKind::Context)) {}

void Device::retain_primary() {
  const std::lock_guard lock(primary_mutex_);
  if (!primary_active()) Context::create_primary(*this);
  ++retains_;
}

void Device::release_primary() {
  const std::lock_guard lock(primary_mutex_);
  if (retains_ == 0) fail(Status::InvalidContext, "the primary context of device {} is not retained", ordinal_);
  if (--retains_ == 0) reset_primary();
}

void Device::reset_primary() {
  const std::lock_guard lock(primary_mutex_);
  if (const auto context = handles::find<Context>(primary_)) context->destroy();
  primary_flags_ = 0;
}

bool Device::primary_active() const { return handles::find<Context>(primary_) != nullptr; }

}  // namespace heddle::runtime

// The thread's stack of contexts. It has no destructor, since cudart uses it after those of the main thread have run.

#include "runtime/context.h"
#include "runtime/driver.h"

namespace heddle::runtime::current {
namespace {

struct Covered {
  Handle context;
  Covered* below;
};

thread_local Handle top = 0;
thread_local Covered* covered = nullptr;

}  // namespace

Handle handle() { return top; }

void set(Handle context) {
  if (context != 0) {
    top = context;
  } else if (top != 0) {
    pop();
  }
}

void push(Handle context) {
  if (top != 0) covered = new Covered{top, covered};
  top = context;
}

Handle pop() {
  if (top == 0) fail(Status::InvalidContext, "no context is current");
  const std::unique_ptr<Covered> next(covered);
  covered = next ? next->below : nullptr;
  return std::exchange(top, next ? next->context : 0);
}

std::shared_ptr<Context> context_unchecked() {
  if (auto context = handles::find<Context>(top)) return context;
  if (top == 0) fail(Status::InvalidContext, "no context is current");
  fail(Status::ContextIsDestroyed, "the current context has been destroyed, or is a primary context not yet retained");
}

std::shared_ptr<Context> context() {
  std::shared_ptr<Context> context = context_unchecked();
  context->check();
  return context;
}

std::shared_ptr<Context> context_or_primary() {
  initialize();
  if (!handles::find<Context>(top)) {
    Device& device = top == 0 ? device_at(0) : Context::device_of(top);
    if (!device.primary_active()) device.retain_primary();
    top = device.primary_handle();
  }
  return context();
}

}  // namespace heddle::runtime::current

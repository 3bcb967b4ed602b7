// Preloaded by `heddle run`. It shows the device each signal handler that the program installs, so that the device
// can stay first in line for faults. Until the device asks for that, every call goes straight on.
#include <dlfcn.h>

#include <atomic>

#include "base/platform/signal_hook.h"

#define HEDDLE_EXPORT extern "C" __attribute__((visibility("default")))

namespace {

using Handler = void (*)(int);

std::atomic<heddle::platform::SignalHook> hook{nullptr};

/// The definition that ours hides. Another library's constructor may need it before ours has run.
template <typename Function>
class Next {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}
  Function* get() {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name_));
    return function_;
  }

 private:
  const char* name_;
  std::atomic<Function*> function_{nullptr};
};

constinit Next<int(int, const struct sigaction*, struct sigaction*)> next_sigaction("sigaction");
constinit Next<Handler(int, Handler)> next_signal("signal");
constinit Next<Handler(int, Handler)> next_sysv_signal("__sysv_signal");

// dlsym() is not safe in a signal handler, where these functions are often first called.
__attribute__((constructor)) void find_next() {
  next_sigaction.get();
  next_signal.get();
  next_sysv_signal.get();
}

bool hooked(int number, const struct sigaction* action, struct sigaction* previous) {
  const heddle::platform::SignalHook current = hook;
  return current != nullptr && current(number, action, previous);
}

Handler set_handler(int number, Handler handler, int flags, Next<Handler(int, Handler)>& next) {
  struct sigaction action{};
  struct sigaction previous{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return handler != SIG_ERR && hooked(number, &action, &previous) ? previous.sa_handler : next.get()(number, handler);
}

}  // namespace

HEDDLE_EXPORT void heddle_set_signal_hook(heddle::platform::SignalHook new_hook) { hook = new_hook; }

HEDDLE_EXPORT int sigaction(int number, const struct sigaction* action, struct sigaction* previous) noexcept {
  return hooked(number, action, previous) ? 0 : next_sigaction.get()(number, action, previous);
}

HEDDLE_EXPORT Handler signal(int number, Handler handler) noexcept {
  return set_handler(number, handler, SA_RESTART, next_signal);
}

// What signal() means in a program compiled as strict ISO C.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
HEDDLE_EXPORT Handler __sysv_signal(int number, Handler handler) noexcept {
  return set_handler(number, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER), next_sysv_signal);
}

// The contract between the fault guard and the signal shim that `heddle run` preloads.
#pragma once

#include <csignal>

namespace heddle::platform {

/// Sees each call of sigaction() or signal() first. True means that it has done the work, and the OS is not asked.
using SignalHook = bool (*)(int signal, const struct sigaction* action, struct sigaction* previous);

/// The shim exports a function of this name and type.
inline constexpr const char* kSetSignalHookName = "heddle_set_signal_hook";
using SetSignalHook = void (*)(SignalHook hook);

}  // namespace heddle::platform

// Threads of our own inside a host process, and the means for them to wait.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace heddle::platform {

/// Starts a detached thread that takes none of the host's asynchronous signals, with default floating-point state.
/// `name` has at most 15 characters. Throws OperatingSystem.
void start_thread(const char* name, uint64_t stack_bytes, std::function<void()> body);

/// Round to nearest, denormals kept, exceptions masked.
void reset_floating_point();

/// Sleeps while `word` holds `value`. It may return early.
void sleep_while(const std::atomic<uint32_t>& word, uint32_t value);
void wake_sleepers(std::atomic<uint32_t>& word);

/// One turn of a spin loop.
inline void relax() { __builtin_ia32_pause(); }

/// A steady clock.
uint64_t steady_nanoseconds();

/// Whether this process was forked from one in which start_thread() had been called. Those threads are not here.
bool threads_lost_in_fork();

}  // namespace heddle::platform

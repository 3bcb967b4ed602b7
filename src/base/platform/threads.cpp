#include "base/platform/threads.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cfenv>
#include <climits>
#include <csignal>
#include <cstring>
#include <ctime>
#include <memory>

#include "base/error.h"

namespace heddle::platform {
namespace {

std::atomic<bool> forked{false};

struct Start {
  const char* name;
  std::function<void()> body;
};

void* thread_main(void* argument) {
  const std::unique_ptr<Start> start(static_cast<Start*>(argument));
  pthread_setname_np(pthread_self(), start->name);
  reset_floating_point();
  start->body();
  return nullptr;
}

}  // namespace

void start_thread(const char* name, uint64_t stack_bytes, std::function<void()> body) {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { forked = true; });

  // The guard is wide because a kernel's frame can be far larger than a page.
  constexpr size_t kGuardBytes = 8 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setguardsize(&attributes, kGuardBytes);

  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) sigdelset(&blocked, signal);
  auto* const start = new Start{name, std::move(body)};
  pthread_t thread;
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const int error = pthread_create(&thread, &attributes, thread_main, start);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    delete start;
    fail(Status::OperatingSystem, "cannot start the thread {}: {}", name, std::strerror(error));
  }
}

void reset_floating_point() { std::fesetenv(FE_DFL_ENV); }

void sleep_while(const std::atomic<uint32_t>& word, uint32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0);
}

void wake_sleepers(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

uint64_t steady_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

bool threads_lost_in_fork() { return forked.load(std::memory_order_relaxed); }

}  // namespace heddle::platform

#include "base/platform/identity.h"

#include <pthread.h>
#include <unistd.h>

namespace heddle::platform {

uint32_t own_process_id() { return static_cast<uint32_t>(getpid()); }

uint64_t own_thread_token() { return pthread_self(); }

void call_in_forked_child(void (*function)()) { pthread_atfork(nullptr, nullptr, function); }

}  // namespace heddle::platform

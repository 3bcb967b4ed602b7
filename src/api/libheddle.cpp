// What libheddle.so exports for the generated libraries, beside the entry points of each API.

#include <string>

#include "api/common/entry.h"
#include "base/log.h"

HEDDLE_API void heddle_report_unimplemented(const char* name) {
  heddle::api::guard([&] { heddle::report_once(std::string(name) + " is not implemented"); });
}

#pragma once

#include <string_view>

namespace heddle {

/// Writes "heddle: MESSAGE" to stderr as one line.
void report(std::string_view message);

/// The same, but a message that this process has already written is dropped.
void report_once(std::string_view message);

}  // namespace heddle

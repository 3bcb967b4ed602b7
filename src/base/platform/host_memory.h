// Questions about memory that the host program owns.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace heddle::platform {

/// Whether reading these bytes would succeed, rather than fault.
bool can_read(const void* address, uint64_t bytes);

/// Takes pages that are unchanged copies of a file out of the process's resident set. Their contents stay the same.
/// Nothing may write to them meanwhile.
void release_file_pages(std::string_view bytes);

/// The executable or library that an address lies in; empty if there is none.
std::string file_holding(const void* address);

}  // namespace heddle::platform

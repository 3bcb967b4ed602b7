#pragma once

#include <string>

namespace heddle::device {

/// Appends the text of one call of device printf to `out`, and returns the number of arguments used. `arguments` holds
/// them after C's promotions, each at its natural alignment. A conversion that is not understood is copied as it is.
/// No object with a destructor is alive while device memory is read, so a fault may cut this short.
int format_print(std::string& out, const char* format, const void* arguments);

}  // namespace heddle::device

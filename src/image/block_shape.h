#pragma once

#include <string_view>

#include "image/kernel.h"

namespace heddle::image {

/// From the argument of a --block option: "X[,Y[,Z]]", "rows" or "any". Throws InvalidValue.
BlockShape parse_block_shape(std::string_view text);

}  // namespace heddle::image

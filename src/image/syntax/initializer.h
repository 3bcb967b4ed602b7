#pragma once

#include "image/syntax/declaration.h"

namespace heddle::ptx {

/// The most bytes of a unit's variables that initialisers may reach, padding included.
inline constexpr uint64_t kMostInitialBytes = uint64_t{256} << 20;

/// Evaluates what follows the `=`. If the variable's first dimension is open, this sets it.
InitialValue read_initializer(Lexer& lexer, Variable& variable);

}  // namespace heddle::ptx

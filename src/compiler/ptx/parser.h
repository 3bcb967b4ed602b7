#pragma once

#include <span>

#include "compiler/ptx/ast.h"
#include "image/kernel.h"

namespace heddle::ptx {

/// Parses the pieces of one unit. Throws InvalidPtx with the line and the cause.
Unit parse(std::span<const image::SourcePiece> pieces);

}  // namespace heddle::ptx

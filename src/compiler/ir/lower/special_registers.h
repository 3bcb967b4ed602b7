#pragma once

#include <optional>
#include <string_view>

#include "compiler/ir/lower/builder.h"

namespace heddle::ir::lower {

/// Nothing if there is no such register.
std::optional<Expr> read_special_register(Builder& builder, std::string_view name, std::string_view component);

/// Static and dynamic.
Expr total_shared_bytes(Builder& builder);

}  // namespace heddle::ir::lower

// Finds the end of a function's body, and the names in it, several times faster than a lexer could.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "image/syntax/declaration.h"

namespace heddle::image {

class BodyListener {
 public:
  virtual ~BodyListener() = default;
  /// An identifier that may be a module-level symbol. `called` says that it is the target of a `call`.
  virtual void on_name(std::string_view name, bool called) = 0;
  /// A variable in the shared, local, global or constant space.
  virtual void on_variable(ptx::Definition definition) = 0;
};

/// `text` starts after the opening brace. Returns the length through the closing one, or 0 if there is none.
/// Names that start with '%' are nearly always registers, and are passed on only if `percent_names` is set.
size_t scan_body(std::string_view text, bool percent_names, BodyListener& listener);

}  // namespace heddle::image

#pragma once

#include <optional>
#include <string>

#include "base/platform/server_process.h"
#include "image/protocol.h"

namespace heddle::code {

/// One `heddle-compiler`, started when needed and again after it has died.
class CompilerProcess {
 public:
  /// Throws the compiler's Error, or one that says how it ended.
  image::CompileReply ask(image::Stage stage, const image::CompileRequest& request);

 private:
  bool hand_over(std::string_view message);
  std::string bury();

  std::optional<platform::ServerProcess> process_;
};

}  // namespace heddle::code

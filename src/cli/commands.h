// The subcommands. Each returns the exit status, or throws Error. Only main.cpp parses the command line.
#pragma once

#include <string>
#include <vector>

namespace heddle::cli {

struct RunOptions {
  std::string device;  ///< Empty leaves the choice to HEDDLE_DEVICE.
  bool quiet = false;
  std::vector<std::string> command;
};
/// Returns only if the command cannot start.
int run(const RunOptions& options);

struct InfoOptions {
  bool json = false;
};
int info(const InfoOptions& options);

}  // namespace heddle::cli

#pragma once

#include <functional>
#include <string>

#include "peer.h"

namespace bench {

/// Inputs that have been uploaded to a peer, and what to do with them.
struct Problem {
  /// Queues the kernels. It can be called many times.
  std::function<void()> run;
  /// After exactly one run: compares with the host's result, and throws if they differ.
  std::function<void()> check;
};

/// `name` is that of a file in kernels/.
Problem make_problem(const std::string& name, Peer& peer);

}  // namespace bench

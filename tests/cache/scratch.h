#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <vector>

#include "../image/support.h"

namespace heddle {

/// A test with a folder of its own, that can run parts of itself as separate processes.
class Scratch : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  static pid_t start(const std::function<void()>& body) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child != 0) return child;
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(HasFailure() ? 1 : 0);
  }

  static int finish(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  static void run(const std::function<void()>& body) { EXPECT_EQ(finish(start(body)), 0); }

  std::vector<std::filesystem::path> files(const std::string& extension) const {
    std::vector<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.path().extension() == extension) found.push_back(entry);
    }
    return found;
  }

  std::string folder = testing::TempDir() + "heddle-cache-XXXXXX";
};

}  // namespace heddle

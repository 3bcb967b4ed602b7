#include "runtime/code/disk_cache.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "base/platform/disk.h"
#include "scratch.h"

namespace heddle::code {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBlock = 4096;
constexpr EntryKind kKind = EntryKind::Kernel;

image::Digest key(int number) { return image::digest_of(std::to_string(number)); }
/// Takes one block.
std::string value(int number) { return std::string(3000, static_cast<char>(number)); }

using Cache = Scratch;

TEST_F(Cache, TreatsDamageAsAMiss) {
  const DiskCache cache(folder + "/new/cache", 1 << 20);
  cache.put(kKind, key(1), value(1));
  EXPECT_EQ(cache.get(kKind, key(1)), value(1));
  EXPECT_FALSE(cache.get(EntryKind::Index, key(1)));
  const std::string path = files(".heddle-kernel").at(0);
  const std::string good = platform::read_regular_file(path).value();

  for (const std::string& bad : {std::string(), good.substr(0, 100), "x" + good.substr(1), good + "x"}) {
    platform::replace_file(path, bad);
    EXPECT_FALSE(cache.get(kKind, key(1)));
    cache.put(kKind, key(1), value(1));
    EXPECT_EQ(cache.get(kKind, key(1)), value(1));
  }

  cache.put(kKind, key(2), value(2));
  for (const fs::path& file : files(".heddle-kernel")) platform::replace_file(file, good);
  EXPECT_FALSE(cache.get(kKind, key(2))) << "an entry under another's name";
}

TEST_F(Cache, EvictsTheLeastRecentlyUsed) {
  const DiskCache cache(folder, 16 * kBlock);
  for (int i = 0; i < 16; ++i) cache.put(kKind, key(i), value(i));
  EXPECT_EQ(cache.usage().kernels, 16U);
  for (const fs::path& file : files(".heddle-kernel")) {
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  }
  EXPECT_TRUE(cache.get(kKind, key(0)));
  for (int i = 16; i < 28; ++i) {
    if (i == 20) fs::remove(folder + "/heddle-ledger");
    cache.put(kKind, key(i), value(i));
    EXPECT_LE(cache.usage().kernels, 16U);
  }
  EXPECT_TRUE(cache.get(kKind, key(0)));
  EXPECT_TRUE(cache.get(kKind, key(27)));
  cache.put(kKind, key(99), std::string(17 * kBlock, 'x'));
  EXPECT_FALSE(cache.get(kKind, key(99)));
}

TEST_F(Cache, StaysRightAmongProcessesThatAreKilled) {
  const DiskCache cache(folder, 16 * kBlock);
  const auto churn = [&](int rounds) {
    for (int i = 0; i != rounds; ++i) {
      cache.put(kKind, key(i % 24), value(i % 24));
      EXPECT_EQ(cache.get(kKind, key(i * 7 % 24)).value_or(value(i * 7 % 24)), value(i * 7 % 24));
    }
  };
  for (int round = 0; round < 5; ++round) {
    const pid_t victim = start([&] { churn(-1); });
    const pid_t other = start([&] { churn(100); });
    run([&] { churn(100); });
    kill(victim, SIGKILL);
    finish(victim);
    EXPECT_EQ(finish(other), 0);
  }
  churn(24);
  EXPECT_LE(cache.usage().bytes, 16 * kBlock);
}

TEST_F(Cache, SurvivesADiskThatRefuses) {
  run([&] {
    const rlimit tiny{1000, 1000};
    testing::internal::CaptureStderr();
    setrlimit(RLIMIT_FSIZE, &tiny);
    const DiskCache cache(folder, 1 << 20);
    for (int i = 0; i < 3; ++i) cache.put(kKind, key(i), value(i));
    const std::string said = testing::internal::GetCapturedStderr();
    EXPECT_TRUE(holds(said, "HEDDLE_CACHE_DIR"));
    EXPECT_EQ(std::ranges::count(said, '\n'), 1);
    EXPECT_EQ(cache.usage().bytes, 0U);
  });
  run([&] {
    platform::replace_file(folder + "/file", "");
    const DiskCache cache(folder + "/file/cache", 1 << 20);
    cache.put(kKind, key(1), value(1));
    EXPECT_FALSE(cache.get(kKind, key(1)));
  });
}

TEST_F(Cache, ClearsOnlyItsOwnFiles) {
  const DiskCache cache(folder, 1 << 20);
  cache.put(kKind, key(1), value(1));
  cache.put(EntryKind::Index, key(2), value(2));
  const fs::path entry = files(".heddle-kernel").at(0);
  platform::replace_file(entry.native() + ".1-2.tmp", "left by a killed process");
  platform::replace_file(entry.parent_path() / "notes.txt", "keep");
  platform::replace_file(folder + "/more.txt", "keep");

  const CacheUsage removed = cache.clear();
  EXPECT_EQ(removed.kernels, 1U);
  EXPECT_EQ(removed.indexes, 1U);
  EXPECT_EQ(cache.usage().bytes, 0U);
  EXPECT_TRUE(files(".tmp").empty());
  EXPECT_EQ(files(".txt").size(), 2U);
}

}  // namespace
}  // namespace heddle::code

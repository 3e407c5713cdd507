#include <gmock/gmock.h>

#include <fstream>
#include <thread>

#include "base/interruption.hpp"
#include "base/parallel.hpp"
#include "base/thread_limit.hpp"
#include "data/memory_limits.hpp"
#include "io/names.hpp"
#include "support/files.hpp"
#include "support/layers.hpp"

namespace voxmill::internal::testing {
namespace {

class Cgroups : public ::testing::Test {
 public:
  void put(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  Index left() const { return within_cgroups(Bytes(10'000), root.path()).count(); }

  ScratchFolder root;
};

TEST_F(Cgroups, OfTheFirstVersionLimitAtAnyLevel) {
  put("proc/self/cgroup", "5:cpu:/other\n4:blkio,memory:/slurm/job/step\n0::/\n");
  put("sys/fs/cgroup/memory/slurm/job/step/memory.limit_in_bytes", "9223372036854771712\n");
  put("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
  EXPECT_EQ(left(), 10'000);
  put("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "5000\n");
  put("sys/fs/cgroup/memory/slurm/job/memory.stat",
      "total_cache 3000\ntotal_rss_huge 7\ntotal_rss 900\ntotal_shmem 100\n");
  EXPECT_EQ(left(), 4000);
}

TEST_F(Cgroups, OfTheSecondVersionLimitAtAnyLevel) {
  put("proc/self/cgroup", "0::/a:b/c\n");
  put("sys/fs/cgroup/a:b/c/memory.max", "max\n");
  EXPECT_EQ(left(), 10'000);
  put("sys/fs/cgroup/a:b/memory.high", "7000\n");
  put("sys/fs/cgroup/a:b/memory.stat", "anon 1000\nfile 4000\nanon_thp 7\n");
  EXPECT_EQ(left(), 6000);
  // In a container, its own group is the root.
  put("sys/fs/cgroup/memory.max", "500\n");
  put("sys/fs/cgroup/memory.stat", "anon 600\n");
  EXPECT_EQ(left(), 0);
}

TEST(Loops, StopSoonAfterAnInterruption) {
  struct CancelsAfterTen : Monitor {
    std::atomic<Index> done = 0;
    bool cancelled() const override { return done >= 10; }
  } monitor;
  const auto slow = [&](Index begin, Index end) {
    std::this_thread::sleep_for(std::chrono::milliseconds(11) * (end - begin));
    monitor.done += end - begin;
  };
  const Interruption interruption(&monitor);
  EXPECT_THROW(parallel_for(100'000, 16, slow), Cancelled);
  EXPECT_LE(monitor.done, 10 + thread_count());
}

TEST(Loops, CoverEachItemOnceWhileTheyAreWatched) {
  const Monitor monitor;
  const Interruption interruption(&monitor);
  std::vector<int> visits(100'003);
  parallel_for(std::ssize(visits), 1000, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) ++visits[i];
  });
  EXPECT_THAT(visits, ::testing::Each(1));
}

TEST(Loops, UseNoMoreThreadsThanHaveRoom) {
  int threads = 0;
  with_threads_for(Bytes(3), Bytes(2), [&] { threads = thread_count(); });
  EXPECT_EQ(threads, 1);
}

TEST(Names, OfAnyBytesComeBackFromText) {
  std::string bytes;
  for (int byte = 1; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(text_as_bytes(bytes_as_text(bytes)), bytes);
  EXPECT_EQ(bytes_as_text("caf\xE9"), "caf\U000F00E9");
  EXPECT_EQ(bytes_as_text("caf\u00E9"), "caf\u00E9");
}

}  // namespace
}  // namespace voxmill::internal::testing

// The limits that control groups put on a process.
#include "cpu/allowance.hpp"

#include <fmt/format.h>

#include "support/targets.hpp"

namespace sennit::testing {
namespace {

cpu::GroupLimits limits_from(std::initializer_list<std::pair<std::string, std::string>> files) {
  const Folder root;
  for (const auto& [name, contents] : files) {
    std::filesystem::create_directories((root.path / name).parent_path());
    root.write(name, contents);
  }
  return cpu::group_limits(root.path);
}

TEST(ControlGroups, TakeTheTightestLimitOfAnyParent) {
  const cpu::GroupLimits limits =
      limits_from({{"proc/self/cgroup", "0::/job/step/task\n"},
                   {"sys/fs/cgroup/job/cpu.max", "250000 100000\n"},
                   {"sys/fs/cgroup/job/memory.max", "9000\n"},
                   {"sys/fs/cgroup/job/step/cpu.max", "max 100000\n"},
                   {"sys/fs/cgroup/job/step/memory.max", "4000\n"},
                   {"sys/fs/cgroup/job/step/task/memory.max", "max\n"}});
  EXPECT_EQ(limits.cores, 3);
  EXPECT_EQ(limits.bytes, 4000);
}

TEST(ControlGroups, OfVersionOneAreReadInsideAContainer) {
  const cpu::GroupLimits limits =
      limits_from({{"proc/self/cgroup", "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"}});
  EXPECT_EQ(limits.cores, 2);
  EXPECT_EQ(limits.bytes, 5000);
}

TEST(MemoryNodes, EachGetNeighbouringThreads) {
  const Folder root;
  cpu_set_t allowed{};
  for (int core = 0; core < 8; ++core) {
    std::filesystem::create_directories(
        root.path / fmt::format("sys/devices/system/node/node{}/cpu{}", core % 2, core));
    if (core != 1 && core != 3) CPU_SET(core, &allowed);
  }
  const auto counts = [&](const std::filesystem::path& folder) {
    std::vector<int> found;
    for (const cpu_set_t& cores : cpu::cores_for_threads(3, allowed, 5, folder))
      found.push_back(CPU_COUNT(&cores));
    return found;
  };
  EXPECT_THAT(counts(root.path), ElementsAre(2, 4, 4));
  EXPECT_THAT(counts(root.path / "nothing"), ElementsAre(6, 6, 6));
}

TEST(ControlGroups, MayBeAbsent) {
  const cpu::GroupLimits limits = limits_from({});
  EXPECT_FALSE(limits.cores || limits.bytes);
}

}  // namespace
}  // namespace sennit::testing

// How much of the computer this process may use.
#pragma once

#include <sched.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "core/integers.hpp"

namespace sennit::cpu {

/// The tightest limits of the process's control group and of all of its parents.
struct GroupLimits {
  std::optional<i64> cores;
  std::optional<i64> bytes;
};

/// Reads cgroup v1 and v2. `root` is the folder that holds /proc and /sys; tests give their own.
GroupLimits group_limits(const std::filesystem::path& root = "/");

/// The cores that the process may run on, even if OpenMP has since bound this thread to a few.
cpu_set_t allowed_cores();

/// Returns each thread's affinity mask. With several NUMA nodes, neighbouring threads keep to one
/// node, so that pages they touch first stay near them. Thread 0 is on `current_core`'s node.
std::vector<cpu_set_t> cores_for_threads(int threads, const cpu_set_t& allowed, int current_core,
                                         const std::filesystem::path& root = "/");

}  // namespace sennit::cpu

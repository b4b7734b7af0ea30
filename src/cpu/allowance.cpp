#include "cpu/allowance.hpp"

#include <dlfcn.h>
#include <link.h>

#include <fstream>
#include <thread>
#include <vector>

#include "core/settings.hpp"

namespace sennit::cpu {
namespace {

namespace fs = std::filesystem;

void tighten(std::optional<i64>& limit, i64 value) {
  if (value > 0) limit = std::min(limit.value_or(value), value);
}

// A limit that is not set reads "max" or -1, or is missing, and so leaves its number at most 0.
void read_group(const fs::path& folder, GroupLimits& limits) {
  i64 quota = 0;
  i64 period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) tighten(limits.cores, ceil_div(quota, period));
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    i64 bytes = 0;
    std::ifstream(folder / name) >> bytes;
    tighten(limits.bytes, bytes);
  }
}

/// Adds the cores of an OpenMP runtime's places, which divide up what the process had before the
/// runtime bound its threads.
void add_openmp_places(void* library, cpu_set_t& cores) {
  const auto places = reinterpret_cast<int (*)()>(::dlsym(library, "omp_get_num_places"));
  const auto size_of = reinterpret_cast<int (*)(int)>(::dlsym(library, "omp_get_place_num_procs"));
  const auto list =
      reinterpret_cast<void (*)(int, int*)>(::dlsym(library, "omp_get_place_proc_ids"));
  if (places == nullptr || size_of == nullptr || list == nullptr) return;
  for (int place = 0; place < places(); ++place) {
    std::vector<int> numbers(static_cast<std::size_t>(size_of(place)));
    list(place, numbers.data());
    for (const int number : numbers) CPU_SET(number, &cores);
  }
}

std::vector<std::string> loaded_openmp_runtimes() {
  std::vector<std::string> paths;
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
    const std::string name = fs::path(object->dlpi_name).filename();
    if (name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp"))
      static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(visit, &paths);
  return paths;
}

}  // namespace

GroupLimits group_limits(const fs::path& root) {
  GroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "number:controllers:path". Version 2 has no controllers there.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    // A container may see its own group as the mount's root, so some folders may not exist.
    fs::path folder = root / "sys/fs/cgroup" / controllers;
    read_group(folder, limits);
    for (const fs::path& part : fs::path(path).relative_path()) read_group(folder /= part, limits);
  }
  return limits;
}

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof(cores), &cores) != 0) {
    CPU_ZERO(&cores);
    for (unsigned core = 0; core < std::thread::hardware_concurrency(); ++core)
      CPU_SET(core, &cores);
  }
  const auto is_set = [](const char* name) { return !setting(name).empty(); };
  if (!is_set("OMP_PROC_BIND") && !is_set("OMP_PLACES") && !is_set("GOMP_CPU_AFFINITY") &&
      !is_set("KMP_AFFINITY"))
    return cores;
  for (const std::string& path : loaded_openmp_runtimes()) {
    if (void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      add_openmp_places(library, cores);
      ::dlclose(library);
    }
  }
  return cores;
}

std::vector<cpu_set_t> cores_for_threads(int threads, const cpu_set_t& allowed, int current_core,
                                         const std::filesystem::path& root) {
  // Each node's folder has a link for each of its cores.
  std::vector<cpu_set_t> nodes;
  std::error_code absent;
  for (const auto& node :
       std::filesystem::directory_iterator(root / "sys/devices/system/node", absent)) {
    cpu_set_t cores{};
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed) && exists(node.path() / ("cpu" + std::to_string(core)), absent))
        CPU_SET(core, &cores);
    }
    if (CPU_COUNT(&cores) > 0)
      nodes.insert(CPU_ISSET(current_core, &cores) ? nodes.begin() : nodes.end(), cores);
  }
  std::vector<const cpu_set_t*> node_of_core;
  for (const cpu_set_t& node : nodes)
    node_of_core.insert(node_of_core.end(), CPU_COUNT(&node), &node);
  std::vector<cpu_set_t> places(threads, allowed);
  for (std::size_t thread = 0; nodes.size() > 1 && thread < places.size(); ++thread)
    places[thread] = *node_of_core[thread * node_of_core.size() / places.size()];
  return places;
}

}  // namespace sennit::cpu

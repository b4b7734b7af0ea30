#include "gpu/cuda/libraries.hpp"

#include <algorithm>
#include <mutex>

#include "core/settings.hpp"

namespace sennit::gpu::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int oldest_known_version = 12;
constexpr int newest_known_version = 13;

std::mutex folders_mutex;
std::vector<fs::path> package_folders;

std::vector<fs::path> candidate_folders(std::string_view package, int major) {
  std::vector<fs::path> folders;
  {
    const std::scoped_lock lock(folders_mutex);
    for (const fs::path& packages : package_folders) {
      folders.push_back(packages / "nvidia" / fmt::format("cu{}", major) / "lib");
      folders.push_back(packages / "nvidia" / package / "lib");
    }
  }
  folders.emplace_back();
  for (const std::string& toolkit :
       {setting("CUDA_HOME"), setting("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    if (!toolkit.empty()) folders.push_back(fs::path(toolkit) / "lib64");
  }
  return folders;
}

}  // namespace

void add_package_folder(const fs::path& site_packages) {
  const std::scoped_lock lock(folders_mutex);
  package_folders.push_back(site_packages);
}

int newest_library_version(int driver_version) {
  return std::min(driver_version / 1000, newest_known_version);
}

std::vector<fs::path> library_paths(std::string_view name, std::string_view package,
                                    int driver_version) {
  std::vector<fs::path> paths;
  for (int major = newest_library_version(driver_version); major >= oldest_known_version; --major) {
    for (const fs::path& folder : candidate_folders(package, major)) {
      paths.push_back(folder / fmt::format("lib{}.so.{}", name, major));
    }
  }
  return paths;
}

}  // namespace sennit::gpu::cuda

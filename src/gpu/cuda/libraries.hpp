// Where NVIDIA's libraries are looked for.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace sennit::gpu::cuda {

/// Adds a folder of pip packages to the search. Call it before CUDA is first used.
void add_package_folder(const std::filesystem::path& site_packages);

/// The newest major version of CUDA's libraries that runs on a driver, such as 13 for 13000.
int newest_library_version(int driver_version);

/// The paths at which to try a library such as "nvrtc", best first. `package` is its folder in
/// CUDA 12's pip packages. A bare file name is left to the loader's own search.
std::vector<std::filesystem::path> library_paths(std::string_view name, std::string_view package,
                                                 int driver_version);

}  // namespace sennit::gpu::cuda

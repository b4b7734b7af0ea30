#include "support/targets.hpp"

#include "cpu/targets.hpp"

#include <hwy/targets.h>

#include <fstream>

#include "core/settings.hpp"
#include "gpu/gpu.hpp"

namespace sennit::testing {
namespace {

namespace fs = std::filesystem;

gpu::Limits& limits_of(const Device& device) { return gpu::gpu_of(device).driver().limits; }

}  // namespace

std::vector<Target> device_targets() {
  const std::string wanted = setting("SENNIT_TEST_DEVICES");
  std::vector<Target> targets;
  for (const Device& device : devices()) {
    std::string name = to_string(device);
    if (!wanted.empty() && wanted.find(name) == std::string::npos) continue;
    std::erase(name, ':');
    targets.push_back({device, 0, name});
  }
  return targets;
}

std::vector<Target> gpu_targets() {
  std::vector<Target> targets = device_targets();
  std::erase_if(targets, [](const Target& target) { return target.device == Device(); });
  return targets;
}

std::vector<Target> all_targets() {
  std::vector<Target> targets = gpu_targets();
  if (targets.size() == device_targets().size()) return targets;
  for (const i64 set : hwy::SupportedAndGeneratedTargets()) {
    targets.push_back({Device(), set, std::string("cpu_") + hwy::TargetName(set)});
  }
  return targets;
}

std::vector<Target> cpu_targets() {
  std::vector<Target> targets = all_targets();
  std::erase_if(targets, [](const Target& target) { return target.device != Device(); });
  return targets;
}

std::vector<Target> matrix_targets() {
  std::vector<Target> targets = all_targets();
  for (const Target& plain : all_targets()) {
    targets.push_back({plain.device, plain.instruction_set, plain.name + "_optimized", true});
  }
  return targets;
}

void OnTarget::SetUp() {
  hwy::SetSupportedTargetsForTest(GetParam().instruction_set);
  if (target() != Device()) gpu_limits_ = limits_of(target());
}

void OnTarget::TearDown() {
  hwy::SetSupportedTargetsForTest(0);
  cpu::limits() = cpu_limits_;
  if (target() != Device()) limits_of(target()) = gpu_limits_;
}

bool OnTarget::is_fast() {
  return target() == Device() || gpu::gpu_of(target()).driver().is_real_gpu;
}

void OnTarget::treat_as_large() {
  if (target() == Device()) {
    cpu::limits() = {.cache_bytes = 0, .task_bytes = 256};
  } else {
    limits_of(target()).processors = 0;
  }
}

void OnTarget::shrink_grid_and_widen_indices() {
  if (target() == Device()) return;
  limits_of(target()).max_groups = 3;
  limits_of(target()).max_narrow_offset = 0;
}

std::optional<fs::path> test_data() {
  const std::string folder = setting("SENNIT_TEST_DATA");
  return !folder.empty() && fs::is_directory(folder) ? std::optional<fs::path>(folder)
                                                     : std::nullopt;
}

Folder::Folder() {
  std::string name = fs::temp_directory_path() / "sennit-test-XXXXXX";
  path = ::mkdtemp(name.data());
}

fs::path Folder::write(const std::string& name, std::string_view contents) const {
  std::ofstream(path / name, std::ios::binary) << contents;
  return path / name;
}

std::string Folder::read(const std::string& name) const {
  std::ostringstream contents;
  contents << std::ifstream(path / name, std::ios::binary).rdbuf();
  return contents.str();
}

i64 Folder::file_count() const { return std::distance(fs::directory_iterator(path), {}); }

}  // namespace sennit::testing

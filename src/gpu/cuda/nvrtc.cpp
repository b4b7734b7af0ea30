#include "gpu/cuda/nvrtc.hpp"

#include <algorithm>

#include "core/settings.hpp"
#include "gpu/cuda/libraries.hpp"
#include "gpu/shared_library.hpp"
#include "gpu/source.hpp"

namespace sennit::gpu::cuda {
namespace {

namespace fs = std::filesystem;

struct Nvrtc {
  SharedLibrary library;

  template <class... Args>
  using Function = Symbol<int(Args...)>;

  Function<int*, int*> version{library, "nvrtcVersion"};
  Function<int*> capability_count{library, "nvrtcGetNumSupportedArchs"};
  Function<int*> capabilities{library, "nvrtcGetSupportedArchs"};
  Function<void**, const char*, const char*, int, void*, void*> create{library,
                                                                       "nvrtcCreateProgram"};
  Function<void**> destroy{library, "nvrtcDestroyProgram"};
  Function<void*, int, const char* const*> compile{library, "nvrtcCompileProgram"};
  Function<void*, std::size_t*> log_size{library, "nvrtcGetProgramLogSize"};
  Function<void*, char*> log{library, "nvrtcGetProgramLog"};
  Function<void*, std::size_t*> cubin_size{library, "nvrtcGetCUBINSize"};
  Function<void*, char*> cubin{library, "nvrtcGetCUBIN"};
  Function<void*, std::size_t*> ptx_size{library, "nvrtcGetPTXSize"};
  Function<void*, char*> ptx{library, "nvrtcGetPTX"};
};

class NvrtcCompiler final : public Compiler {
 public:
  NvrtcCompiler(const fs::path& path, int capability, int driver_version)
      : nvrtc_{SharedLibrary(path)} {
    int major = 0;
    int minor = 0;
    nvrtc_.version.call(&major, &minor);
    // NVRTC opens its builtins library by name, which fails in a folder that the loader does not
    // search. So the library is loaded here first, by its full path.
    const auto builtins = fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    if (path.has_parent_path()) SharedLibrary(path.parent_path() / builtins);

    int count = 0;
    nvrtc_.capability_count.call(&count);
    std::vector<int> known(static_cast<std::size_t>(count));
    nvrtc_.capabilities.call(known.data());
    std::erase_if(known, [&](int each) { return each > capability; });
    if (known.empty()) fail<DeviceError>("NVRTC {}.{} is too new for this GPU", major, minor);
    // For a GPU newer than the compiler, the driver finishes the work from PTX.
    const int target = std::ranges::max(known);
    native_ = target == capability;
    architecture_ = fmt::format("--gpu-architecture={}_{}", native_ ? "sm" : "compute", target);
    identity_ = fmt::format("NVRTC {}.{} driver {} {} {}", major, minor, driver_version,
                            architecture_, no_contraction);
  }

  std::string identity() const override { return identity_; }
  std::string dialect() const override { return std::string(embedded_file("gpu/cuda/dialect.h")); }

  std::string compile(const std::string& source) override {
    void* program = nullptr;
    if (nvrtc_.create.call(&program, source.c_str(), "sennit.cu", 0, nullptr, nullptr) != 0) {
      fail<DeviceError>("NVRTC could not create a program");
    }
    const std::unique_ptr<void*, int (*)(void**)> cleanup(&program, nvrtc_.destroy.call);
    const auto fetch = [&](const auto& get_size, const auto& get_bytes) {
      std::size_t size = 0;
      get_size.call(program, &size);
      std::string bytes(size, '\0');
      get_bytes.call(program, bytes.data());
      return bytes;
    };
    const char* const options[] = {architecture_.c_str(), no_contraction};
    if (nvrtc_.compile.call(program, std::size(options), options) != 0) {
      fail<DeviceError>("NVRTC failed:\n{}", fetch(nvrtc_.log_size, nvrtc_.log).c_str());
    }
    return native_ ? fetch(nvrtc_.cubin_size, nvrtc_.cubin) : fetch(nvrtc_.ptx_size, nvrtc_.ptx);
  }

 private:
  // A kernel that wants a fused multiply-add writes one, so that all devices round alike.
  static constexpr const char* no_contraction = "--fmad=false";

  Nvrtc nvrtc_;
  bool native_ = true;
  std::string architecture_;
  std::string identity_;
};

}  // namespace

std::unique_ptr<Compiler> make_compiler(int capability, int driver_version) {
  for (const fs::path& path : library_paths("nvrtc", "cuda_nvrtc", driver_version)) {
    try {
      auto compiler = std::make_unique<NvrtcCompiler>(path, capability, driver_version);
      log("using {}", path.string());
      return compiler;
    } catch (const DeviceError& error) {
      log("{}", error.what());
    }
  }
  // CUDA 12 compiles for Maxwell and later, and CUDA 13 for Turing and later.
  constexpr int maxwell = 50;
  constexpr int turing = 75;
  if (capability < maxwell)
    fail<DeviceError>("its compute capability is under 5.0, which CUDA 12 needs; use OpenCL");
  fail<DeviceError>(
      "found no NVRTC that suits this GPU and its driver; install the CUDA {0} toolkit and set "
      "CUDA_HOME, or in Python run pip install 'sennit[cuda{0}]'",
      capability < turing ? 12 : newest_library_version(driver_version));
}

}  // namespace sennit::gpu::cuda

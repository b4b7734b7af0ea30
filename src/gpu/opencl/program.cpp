#include "gpu/opencl/program.hpp"

#include <algorithm>
#include <mutex>

#include "gpu/source.hpp"

namespace sennit::gpu::opencl {
namespace {

using Program = std::unique_ptr<std::remove_pointer_t<cl_program>, decltype(&clReleaseProgram)>;

cl_device_fp_config single_precision(cl_device_id device) {
  return query<cl_device_fp_config>(api().GetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG);
}

const char* build_options(cl_device_id device) {
  return (single_precision(device) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0
             ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
             : "-cl-std=CL1.2 -w";
}

Program build(cl_program unbuilt, cl_device_id device) {
  Program program(unbuilt, api().ReleaseProgram.call);
  if (api().BuildProgram.call(unbuilt, 1, &device, build_options(device), nullptr, nullptr) !=
      CL_SUCCESS) {
    fail<DeviceError>("the OpenCL compiler failed:\n{}",
                      query_text(api().GetProgramBuildInfo, unbuilt, device, CL_PROGRAM_BUILD_LOG));
  }
  return program;
}

bool has_extension(cl_device_id device, std::string_view name) {
  return query_text(api().GetDeviceInfo, device, CL_DEVICE_EXTENSIONS).find(name) !=
         std::string::npos;
}

class OpenclCompiler final : public Compiler {
 public:
  OpenclCompiler(cl_context context, cl_device_id device) : context_(context), device_(device) {}

  std::string identity() const override {
    std::string text = build_options(device_);
    for (const cl_device_info what : {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
      text += "\n" + query_text(api().GetDeviceInfo, device_, what);
    }
    auto* platform = query<cl_platform_id>(api().GetDeviceInfo, device_, CL_DEVICE_PLATFORM);
    return text + "\n" + query_text(api().GetPlatformInfo, platform, CL_PLATFORM_VERSION);
  }

  std::string dialect() const override {
    const bool is_ampere_or_later =
        is_nvidias(device_) &&
        query<cl_uint>(api().GetDeviceInfo, device_, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 8;
    return fmt::format(
        "#define HAS_FLOAT64 {:d}\n#define HAS_SUBNORMALS {:d}\n#define HAS_PTX {:d}\n"
        "#define HAS_AMPERE_PTX {:d}\n{}",
        has_float64(device_), (single_precision(device_) & CL_FP_DENORM) != 0, is_nvidias(device_),
        is_ampere_or_later, embedded_file("gpu/opencl/dialect.h"));
  }

  std::string compile(const std::string& source) override {
    const char* text = source.c_str();
    const Program program =
        build(create(api().CreateProgramWithSource, context_, 1U, &text, nullptr), device_);
    // A caller's context may hold several devices. OpenCL lists a binary for each, and only this
    // device's is fetched.
    const auto& info = api().GetProgramInfo;
    const auto devices = query_list<cl_device_id>(info, program.get(), CL_PROGRAM_DEVICES);
    const auto sizes = query_list<std::size_t>(info, program.get(), CL_PROGRAM_BINARY_SIZES);
    const auto ours =
        static_cast<std::size_t>(std::ranges::find(devices, device_) - devices.begin());
    std::string binary(sizes.at(ours), '\0');
    std::vector<char*> slots(sizes.size());
    slots[ours] = binary.data();
    call(info, program.get(), CL_PROGRAM_BINARIES, slots.size() * sizeof(char*), slots.data(),
         nullptr);
    return binary;
  }

 private:
  cl_context context_;
  cl_device_id device_;
};

class OpenclKernel final : public Kernel {
 public:
  OpenclKernel(cl_kernel kernel, cl_command_queue default_queue)
      : kernel_(kernel), default_queue_(default_queue) {}

  void launch(Queue queue, const Launch& launch) override {
    const auto local = static_cast<std::size_t>(launch.threads);
    const auto global = static_cast<std::size_t>(launch.groups) * local;
    const std::scoped_lock lock(setting_arguments_);
    cl_uint index = 0;
    for (void* const& buffer : launch.buffers) {
      call(api().SetKernelArg, kernel_, index++, sizeof(void*), &buffer);
    }
    call(api().SetKernelArg, kernel_, index, launch.arguments.size(), launch.arguments.data());
    call(api().EnqueueNDRangeKernel,
         queue != nullptr ? static_cast<cl_command_queue>(queue) : default_queue_, kernel_, 1,
         nullptr, &global, &local, 0, nullptr, nullptr);
  }

 private:
  cl_kernel kernel_;
  cl_command_queue default_queue_;
  std::mutex setting_arguments_;
};

}  // namespace

bool has_float64(cl_device_id device) { return has_extension(device, "cl_khr_fp64"); }
bool is_nvidias(cl_device_id device) { return has_extension(device, "cl_nv_compiler_options"); }

std::unique_ptr<Compiler> make_compiler(cl_context context, cl_device_id device) {
  return std::make_unique<OpenclCompiler>(context, device);
}

std::unique_ptr<Kernel> load_kernel(cl_context context, cl_device_id device,
                                    cl_command_queue default_queue, const std::string& binary,
                                    const char* name, i64 shared_bytes) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const Program program = build(
      create(api().CreateProgramWithBinary, context, 1U, &device, &size, &bytes, nullptr), device);
  cl_kernel kernel = create(api().CreateKernel, program.get(), name);
  // A kernel that needs too much local memory is refused here, since some drivers would launch it.
  const auto needed =
      query<cl_ulong>(api().GetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE);
  if (static_cast<i64>(needed) > shared_bytes) {
    fail<DeviceError>("the kernel {} needs {} bytes of local memory, and the device has {}", name,
                      needed, shared_bytes);
  }
  return std::make_unique<OpenclKernel>(kernel, default_queue);
}

}  // namespace sennit::gpu::opencl

// Streams on real drivers, threads and forks.
#include <sys/wait.h>

#include <thread>

#include "cpu/threads.hpp"
#include "gpu/opencl/api.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Threads, device_targets);
SENNIT_SUITE(Streams, gpu_targets);

namespace cl = gpu::opencl;

cl_device_id device_id_of(const Device& device) {
  return cl::query<cl_device_id>(cl::api().GetContextInfo,
                                 static_cast<cl_context>(native_context(device)),
                                 CL_CONTEXT_DEVICES);
}

/// A stream that does not wait for the default one.
Stream new_stream(const Device& device) {
  if (device.backend() == Backend::opencl) {
    return Stream(device, cl::create(cl::api().CreateCommandQueue,
                                     static_cast<cl_context>(native_context(device)),
                                     device_id_of(device), 0U));
  }
  const gpu::SharedLibrary cuda("libcuda.so.1");
  constexpr unsigned non_blocking = 1;
  void* stream = nullptr;
  void* context = native_context(device);
  cuda.require<int(void*)>("cuCtxPushCurrent_v2")(context);
  cuda.require<int(void**, unsigned)>("cuStreamCreate")(&stream, non_blocking);
  cuda.require<int(void**)>("cuCtxPopCurrent_v2")(&context);
  return Stream(device, stream);
}

TEST_P(Streams, FollowEachOtherWithNoSynchronising) {
  const Array slow = zeros({is_fast() ? 256 * MiB : 4 * MiB}, int32, target());
  const Array a = zeros({1024}, int32, target());
  const Array seven = full({1024}, 7, int32, target());
  const Array b = copy(a);
  copy(slow, slow, {.scale = 2});
  synchronize(target());
  const Stream other = new_stream(target());
  {
    const StreamScope scope(new_stream(target()));
    EXPECT_NE(current_stream(target()), Stream(target()));
    for (int i = 0; i < 10; ++i) copy(slow, slow, {.scale = 2});
    copy(seven, a);
  }
  {
    const StreamScope scope(other);
    copy(a, b);
  }
  EXPECT_THAT(reals(b), ::testing::Each(7));
}

TEST_P(Streams, WorkInTheCallersOpenclContext) {
  if (target().backend() != Backend::opencl) return;
  cl_device_id id = device_id_of(target());
  cl_context context = cl::create(cl::api().CreateContext, nullptr, 1U, &id, nullptr, nullptr);
  cl_command_queue queue = cl::create(cl::api().CreateCommandQueue, context, id, 0U);
  std::array<int, 5> data{9, 1, 2, 3, 4};
  cl_mem buffer =
      cl::create(cl::api().CreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(data), data.data());

  const Device adopted = opencl_device(context);
  EXPECT_EQ(device(to_string(adopted)), opencl_device(context, id));
  const StreamScope scope{Stream(adopted, queue)};
  const Array a = wrap(buffer, {2, 2}, int32, adopted, {.byte_offset = 4});
  copy(a.T(), a);
  cl::call(cl::api().EnqueueReadBuffer, queue, buffer, CL_TRUE, 0, sizeof(data), data.data(), 0,
           nullptr, nullptr);
  EXPECT_THAT(data, ElementsAre(9, 1, 3, 2, 4));
  EXPECT_REFUSED(ValueError, wrap(buffer, {6}, int32, adopted), "bytes 0 to 24 of a buffer of 20");
  EXPECT_REFUSED(ValueError, wrap(buffer, {1}, int32, adopted, {.byte_offset = 2}),
                 "multiple of 4 bytes");
  EXPECT_REFUSED(ValueError, wrap(buffer, {1}, int32, target()), "another OpenCL context");
  EXPECT_REFUSED(ValueError, Stream(target(), queue), "another OpenCL context");
}

TEST_P(Threads, ShareADeviceAndAMatrix) {
  Random random(1);
  const Csr rows = random_rows(random, {5000, 3, 9000, 0, 40}, 300, float32);
  const SparseMatrix a = csr(rows, {5, 300}, {.device = target()});
  std::array<std::jthread, 8> threads;
  for (int seed = 0; seed < std::ssize(threads); ++seed) {
    threads[seed] = std::jthread([&, seed] {
      Random own(seed);
      const StreamScope scope(target() == Device() || seed % 2 == 0 ? Stream(target())
                                                                    : new_stream(target()));
      for (int i = 0; i < 10; ++i) {
        const Array x = random_values(own, {300}, float32);
        EXPECT_TRUE(is_product(matmul(a, x.to(target())), rows, Op::plain, x, {}));
        const Array square = random_bytes(own, MiB).view(uint32).reshape({512, 512});
        EXPECT_TRUE(same_bytes(copy(copy(square.to(target()).T()).T()), square));
      }
    });
  }
}

/// The exit status of a forked child that runs `work`.
int in_child(const std::function<bool()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    ::_exit(work() ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

bool runs_on_two_threads() {
  std::atomic<int> arrived = 0;
  cpu::parallel_for(2, [&](i64) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  return true;
}

TEST(Forks, KeepTheCpuThreaded) {
  if (cpu::thread_count() < 2) GTEST_SKIP() << "one thread";
  runs_on_two_threads();
  EXPECT_EQ(in_child(runs_on_two_threads), 0);
}

TEST_P(Streams, AreRefusedInAForkedChild) {
  const Array a = ones({4}, int32, target());
  EXPECT_EQ(in_child([&] {
              return ::testing::Value([&] { copy(a); },
                                      ::testing::ThrowsMessage<DeviceError>(HasSubstr("forked")));
            }),
            0);
}

TEST(Pool, RethrowsTheLowestFailure) {
  const auto fail_from_five = [](i64 i) {
    if (i >= 5) throw ValueError("task " + std::to_string(i) + ".");
  };
  EXPECT_REFUSED(ValueError, cpu::parallel_for(1000, fail_from_five), "task 5.");
}

}  // namespace
}  // namespace sennit::testing

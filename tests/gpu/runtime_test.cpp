// Ordering, pooling, caching and planning, which need no GPU to test.
#include <fstream>

#include "gpu/cuda/nvrtc.hpp"
#include "support/fake_driver.hpp"
#include "support/matrices.hpp"
#include "support/selection_kernels.hpp"
#include "support/sorting_kernels.hpp"
#include "support/sparse_kernels.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

class Fake : public ::testing::Test, protected FakeGpu {
 protected:
  Array vector(i64 length = 8) const { return empty({length}, uint8, device); }

  std::vector<std::string> copy_on(i64 queue, const Array& src, const Array& out) {
    const StreamScope scope(stream(queue));
    driver.calls.clear();
    copy(src, out);
    return driver.calls;
  }
};

TEST_F(Fake, OrdersConflictingUsesOnly) {
  const Array a = vector();
  const Array b = vector();
  const Array c = vector();
  const Array d = vector();
  EXPECT_THAT(copy_on(1, a, b), ElementsAre("launch 1"));
  EXPECT_THAT(copy_on(2, a, c), ElementsAre("launch 2"));
  EXPECT_THAT(copy_on(0, b, d), ElementsAre("0 after 1", "launch 0"));
  EXPECT_THAT(copy_on(3, d, a), ElementsAre("3 after 0", "3 after 1", "3 after 2", "launch 3"));
}

TEST_F(Fake, ReusesMemoryOnlyAfterItsLastUse) {
  const Array a = vector();
  const void* handle = nullptr;
  {
    const Array b = vector();
    handle = b.native_handle();
    copy_on(1, a, b);
    hand_over(b, stream(2));
    EXPECT_EQ(driver.calls.back(), "2 after 1");
  }
  const Array again = vector();
  EXPECT_EQ(again.native_handle(), handle);
  EXPECT_THAT(copy_on(3, a, again), ElementsAre("3 after 1", "3 after 2", "launch 3"));
}

TEST_F(Fake, SetsLentMemoryAsideWhereItsEventWouldBreakACapture) {
  driver.recorders_break_captures = true;
  const auto lend_and_drop = [&] {
    const Array array = empty({MiB}, uint8, device);
    hand_over(array, stream(2));
    return array.native_handle();
  };
  const void* first = lend_and_drop();
  EXPECT_NE(lend_and_drop(), first);
  for (int i = 0; i < 20; ++i) lend_and_drop();
  EXPECT_LE(driver.buffers.size(), 3);

  driver.has_seen_capture = true;
  synchronize(device);
  const int recorded = driver.recorder_calls;
  for (int i = 0; i < 20; ++i) lend_and_drop();
  EXPECT_EQ(driver.recorder_calls, recorded);
  EXPECT_LE(driver.buffers.size(), 3);
}

TEST_F(Fake, GivesACapturedCallsTemporariesToTheGraph) {
  const Array large = empty({4 * MiB}, float32, device);
  const Array total = empty({}, float32, device);
  const StreamScope scope(stream(1));
  driver.capturing = true;
  copy(sum(large), total);
  EXPECT_THAT(driver.calls, ElementsAre("allocate in 1", "launch 1", "launch 1", "free in 1"));
}

TEST_F(Fake, HoldsAnOwnerUntilItsWorkHasPassed) {
  const Array a = vector();
  const auto use_foreign = [&](i64 queue, i64 bytes) {
    auto owner = std::make_shared<int>();
    std::weak_ptr<int> watcher = owner;
    copy_on(queue, a[0],
            wrap(driver.allocate(0), {bytes}, uint8, device, {.owner = std::move(owner)}));
    return watcher;
  };
  for (const i64 queue : {0, 1}) {
    for (const auto& [bytes, later_calls] : {std::pair(GiB, 1), {8, 40}}) {
      driver.events_pass = false;
      const std::weak_ptr<int> watcher = use_foreign(queue, bytes);
      for (int i = 0; i < later_calls; ++i) use_foreign(queue, 8);
      EXPECT_FALSE(watcher.expired());
      driver.events_pass = true;
      for (int i = 0; i < later_calls; ++i) use_foreign(queue, 8);
      EXPECT_TRUE(watcher.expired());
    }
  }
}

TEST_F(Fake, GivesPooledMemoryBackUnderPressure) {
  vector(4 * MiB);
  EXPECT_EQ(driver.buffers.size(), 1);
  {
    const Array most = vector(62 * MiB);
    EXPECT_REFUSED(MemoryError, vector(4 * MiB),
                   "cannot allocate 4194304 bytes on cuda:7: out of memory");
    vector(MiB);
  }
  EXPECT_EQ(driver.buffers.size(), 1);
  release_memory(device);
  EXPECT_TRUE(driver.buffers.empty());
}

TEST_F(Fake, NeitherWaitsNorAllocatesDuringCapture) {
  const Array a = vector();
  const Array b = vector();
  copy_on(1, a, b);
  driver.capturing = true;
  EXPECT_THAT(copy_on(2, b, a), ElementsAre("launch 2"));
  EXPECT_REFUSED(DeviceError, copy(a), "captured, Sennit cannot allocate");
  EXPECT_REFUSED(DeviceError, a.to(Device()), "captured, Sennit cannot copy to the host");
  EXPECT_REFUSED(DeviceError, synchronize(device), "captured");
}

TEST_F(Fake, TakesNoTemporaryForDisjointOrIdenticalViews) {
  const Array a = empty({100, 100}, float32, device);
  copy(a.slice(1, {0, 100, 2}), a.slice(1, {1, 100, 2}));
  copy(a.slice(1, {0, 50}).T().slice(1, {0, 50}), a[{Slice{0, 50}, Slice{50}}]);
  copy(a.T(), a.T(), {.scale = 2});
  EXPECT_EQ(driver.buffers.size(), 1);
  copy(a.T(), a);
  EXPECT_EQ(driver.buffers.size(), 2);
}

TEST_F(Fake, NewShapesSeldomCompile) {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const Dims shape = random_shape(random, static_cast<int>(between(random, 1, 4)),
                                    i64{1} << between(random, 4, 22));
    const Dims order = memory_order(random_layout(random, float32, shape, 0).strides);
    copy(empty(shape, float32, device).permute(order));
  }
  EXPECT_LE(driver.sources.size(), 50);
}

TEST(WithoutFloat64, MovesItButRefusesArithmetic) {
  FakeGpu fake(false);
  const Array a = empty({4, 4}, float64, fake.device);
  copy(copy(a.T()), empty({4, 4}, float32, Device()));
  copy(ones({4, 4}, float64, Device()), empty({4, 4}, float32, fake.device), {.scale = 2});
  EXPECT_THAT(fake.driver.sources, ::testing::Each(::testing::Not(HasSubstr("// float64 to"))));
  EXPECT_REFUSED(TypeError, copy(a, {.scale = 2}),
                 "needs float64 arithmetic, which cuda:7 (fake) does not have");
  EXPECT_REFUSED(TypeError, matmul(csr(ones({4, 4}, float64, Device())).to(fake.device), a),
                 "needs float64");
}

TEST_F(Fake, EveryKernelFamilyCompilesWithNvrtc) {
  std::unique_ptr<gpu::Compiler> nvrtc;
  try {
    nvrtc = gpu::cuda::make_compiler(90, 13000);
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  const Array image = empty({1023, 1025}, uint8, device);
  pad(flip(image), {{2}}, {.mode = PadMode::reflect, .dtype = float16});
  copy(image.T(), {.dtype = float32});
  copy(image.T(), {.dtype = float8_e5m2, .scale = 1e300});
  copy(image.slice(1, {0, 1000, 3}), {.dtype = complex128});
  ones({5}, int64, device);
  const Array square = empty({1024, 1024}, float32, device);
  evaluate({erf(square.T()) + square});
  evaluate({argmax(square, {.axis = 0}), sqrt(astype(square, complex128))});
  evaluate({image * square[{0, 0}], sum(image.slice(1, {0, 3}), {.axis = 1})});
  put(square, zeros({3}, int32, device), 1, {.axis = 0, .mode = IndexMode::drop});
  random::normal({8}, 1, bfloat16, device);
  evaluate({square / sum(lazy::roll(square, {1}, {.axis = 1}), {.axis = 1, .keepdims = true})});
  evaluate({stddev(square.reshape({128, -1}), {.axis = 1}),
            argmax(square.reshape({128, -1}), {.axis = 1})});
  const Array points = empty({300'000, 3}, float32, device);
  evaluate({points / sum(points, {.axis = 1, .keepdims = true})});
  evaluate({min(points.slice(1, {0, 1}) - square[0].slice(0, {0, 20}), {.axis = 1})});
  stack(std::vector(5, square[0]));
  Random random(1);
  for (const DType type : {bfloat16, complex128}) {
    const SparseMatrix a = csr(random_rows(random, {3, 5000}, 8, type), {2, 8}).to(device);
    matmul(a, empty({8}, type, device));
    matmul(a, empty({8, 4}, type, device));
  }
  load_sparse_kernels(device);
  use_selection_kernels(device);
  use_sorting_kernels(device);

  std::string all;
  for (const std::string& source : driver.sources) {
    EXPECT_FALSE(nvrtc->compile(nvrtc->dialect() + source).empty());
    all += source;
  }
  std::istringstream files(SENNIT_KERNEL_FILES);
  for (std::string file; files >> file;) {
    EXPECT_NE(all.find(file + '"'), std::string::npos) << "add a call that uses " << file;
  }
}

TEST(DiskCache, TreatsDamageAsAMiss) {
  const Folder folder;
  const gpu::DiskCache cache(folder.path / "new", MiB);
  EXPECT_FALSE(cache.find("key"));
  cache.store("key", "binary");
  EXPECT_EQ(cache.find("key"), "binary");
  EXPECT_FALSE(cache.find("other"));
  const auto entry = std::filesystem::directory_iterator(folder.path / "new")->path();
  std::filesystem::resize_file(entry, std::filesystem::file_size(entry) - 1);
  EXPECT_FALSE(cache.find("key"));

  const gpu::DiskCache unwritable(folder.write("file", "") / "below", MiB);
  unwritable.store("key", "binary");
  EXPECT_FALSE(unwritable.find("key"));
}

TEST(DiskCache, KeepsToItsSizeAndItsOwnFiles) {
  const Folder folder;
  folder.write("notes.txt", std::string(5000, 'x'));
  const gpu::DiskCache cache(folder.path, 3500);
  for (int i = 0; i < 10; ++i) cache.store(std::to_string(i), std::string(1000, 'x'));
  EXPECT_EQ(folder.file_count(), 4);
  EXPECT_EQ(folder.read("notes.txt").size(), 5000);
}

}  // namespace
}  // namespace sennit::testing

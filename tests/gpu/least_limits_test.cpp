// The plans that need the most shared memory and arguments, on a device with OpenCL's least limits.
// The OpenCL driver refuses to load a kernel that is past them.
#include <map>

#include "gpu/gpu.hpp"
#include "gpu/opencl/driver.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

/// The parameter is the size of a group: the least that Sennit accepts, and the most that it uses.
class LeastOpenclLimits : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    // Devices of their own, since others may have loaded kernels under their real limits.
    static auto& made = *new std::map<int, Device>;
    if (!made.contains(GetParam())) {
      const std::vector<Target> targets = gpu_targets();
      const auto chosen = std::ranges::find(
          targets, Backend::opencl, [](const Target& each) { return each.device.backend(); });
      if (chosen == targets.end()) GTEST_SKIP() << "there is no OpenCL device";
      auto driver = std::move(gpu::opencl::discover().drivers.at(chosen->device.index()));
      driver->limits.threads = std::min(driver->limits.threads, GetParam());
      driver->limits.has_large_groups = false;
      driver->limits.shared_bytes = 32 * KiB;
      driver->limits.processors = 1;
      driver->limits.max_buffer = 128 * MiB;
      made.emplace(GetParam(), Device(*new gpu::Gpu(std::move(driver), 99)));
    }
    device = made.at(GetParam());
  }

  static Array numbers(const Dims& shape, DType type) {
    return astype(arange(0, product(shape), 1, int32, Device()).reshape(shape) % 7, type);
  }

  /// Runs a calculation of small integers on the device and on the CPU.
  void compare(const Array& input, const std::function<std::vector<Expr>(const Array&)>& results) {
    const std::vector<Array> expected = evaluate(results(input));
    const std::vector<Array> actual = evaluate(results(input.to(device)));
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(all(actual[i].to(Device()) == expected[i]).item<bool>()) << "result " << i;
  }

  Device device;
};
INSTANTIATE_TEST_SUITE_P(, LeastOpenclLimits, ::testing::Values(32, 256));

TEST_P(LeastOpenclLimits, AreEnforced) {
  i64& shared_bytes = gpu::gpu_of(device).driver().limits.shared_bytes;
  const i64 least = std::exchange(shared_bytes, 16);
  EXPECT_REFUSED(DeviceError, evaluate({prod(empty({1000}, uint32, device))}),
                 "bytes of local memory");
  shared_bytes = least;
}

TEST_P(LeastOpenclLimits, HoldManyReductions) {
  for (const int count : {3, 8}) {
    compare(numbers({64, 512}, uint8), [&](const Array& x) {
      std::vector<Expr> sums;
      sums.reserve(count);
      for (int i = 0; i < count; ++i) sums.push_back(sum(x + i, {.axis = 0}));
      return sums;
    });
  }
}

TEST_P(LeastOpenclLimits, HoldResidentRowsAndManyJoinedArrays) {
  compare(numbers({3, 1500}, int32), [](const Array& x) {
    const Expr centred = x - max(x, {.axis = 1, .keepdims = true});
    return std::vector<Expr>{centred * sum(centred, {.axis = 1, .keepdims = true}),
                             stack(std::vector(40, x))};
  });
}

TEST_P(LeastOpenclLimits, HoldManyTransposedInputsAndManyAxes) {
  compare(numbers({8, 64, 64}, float32), [](const Array& x) {
    Expr total = x[0];
    for (int i = 1; i < 8; ++i) total = total + x[i].T();
    return std::vector{total};
  });
  compare(numbers(Dims::filled(8, 3), int32), [](const Array& x) {
    Expr total = x;
    for (int i = 0; i < 16; ++i) total = total + moveaxis(flip(x, {i / 2}), i % 8, 7 * (i % 2));
    return std::vector{total};
  });
}

TEST_P(LeastOpenclLimits, HoldTranspositions) {
  for (const auto& [from, to] :
       {std::pair(uint8, uint8), {uint8, complex128}, {complex128, complex128}}) {
    for (const Dims& shape : {Dims{256, 256}, Dims{517, 263}}) {
      compare(numbers(shape, from), [&, to = to](const Array& x) {
        return std::vector<Expr>{copy(x.T(), {.dtype = to})};
      });
    }
  }
}

TEST_P(LeastOpenclLimits, HoldSparseProducts) {
  const Array dense = numbers({40, 3000}, float32);
  std::vector types{std::pair(complex128, complex128)};
  if (GetParam() == 256) types.insert(types.end(), {{float64, complex128}, {float16, float16}});
  for (const auto& [values, vector] : types) {
    for (const Dims& shape : {Dims{3000}, Dims{3000, 32}}) {
      compare(numbers(shape, vector), [&, values = values](const Array& x) {
        const SparseMatrix a = csr(dense, {.dtype = values, .device = x.device()});
        return std::vector<Expr>{a * x, a.optimize() * x};
      });
    }
  }
}

TEST_P(LeastOpenclLimits, HoldProductsOfTwoSparseMatrices) {
  compare(numbers({3, 3000}, complex128), [](const Array& x) {
    const Csr narrow = csr(x).to_csr();
    const SparseMatrix b =
        csr(Csr{narrow.data, astype(narrow.indices, int64), narrow.indptr}, x.shape());
    return std::vector<Expr>{(csr(x.slice(1, {0, 3})) * b).to_dense()};
  });
}

}  // namespace
}  // namespace sennit::testing

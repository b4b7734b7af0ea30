// Running one test on every device and every CPU instruction set.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <optional>

#include "cpu/host.hpp"
#include "gpu/driver.hpp"
#include "sennit/sennit.hpp"

namespace sennit::testing {

using enum DType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Target {
  Device device;
  /// A Highway target, or 0 on a GPU.
  i64 instruction_set = 0;
  std::string name;
  /// Whether tests of matrices use them packed.
  bool optimized = false;
};

/// SENNIT_TEST_DEVICES, such as "cpu,cuda:0", limits them.
std::vector<Target> all_targets();
std::vector<Target> gpu_targets();
/// Each of the CPU's instruction sets.
std::vector<Target> cpu_targets();
/// Each device once.
std::vector<Target> device_targets();
/// Each of `all_targets` with plain matrices, and with packed ones.
std::vector<Target> matrix_targets();

class OnTarget : public ::testing::TestWithParam<Target> {
 protected:
  void SetUp() override;
  void TearDown() override;

  static Device target() { return GetParam().device; }
  /// False where compiling a kernel takes a second, so that tests take samples.
  static bool is_fast();

  /// Sends small arrays down the large ones' paths: tiles, streaming stores and threads.
  static void treat_as_large();
  /// Makes a GPU cut its launches and use 64-bit indices.
  static void shrink_grid_and_widen_indices();

  static SparseMatrix prepared(const SparseMatrix& matrix) {
    return GetParam().optimized ? matrix.to(target()).optimize() : matrix.to(target());
  }

  template <class T>
  static Array values(std::initializer_list<T> list) {
    return asarray(list, target());
  }

 private:
  cpu::Limits cpu_limits_ = cpu::limits();
  gpu::Limits gpu_limits_;
};

#define SENNIT_SUITE(suite, targets) \
  using suite = OnTarget;            \
  SENNIT_INSTANTIATE(suite, targets)

#define SENNIT_INSTANTIATE(suite, targets)                                    \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(targets()),           \
                           [](const auto& each) { return each.param.name; }); \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite)

#define EXPECT_REFUSED(Exception, statement, text) \
  EXPECT_THAT([&] { statement; }, ::testing::ThrowsMessage<Exception>(HasSubstr(text)))

inline std::vector<double> reals(const Array& array) {
  return array.to(Device()).to_vector<double>();
}

/// The folder that SENNIT_TEST_DATA names.
std::optional<std::filesystem::path> test_data();

/// A new folder that is removed again.
class Folder {
 public:
  Folder();
  ~Folder() { std::filesystem::remove_all(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  std::filesystem::path write(const std::string& name, std::string_view contents) const;
  std::string read(const std::string& name) const;
  i64 file_count() const;

  std::filesystem::path path;
};

}  // namespace sennit::testing

namespace sennit {

inline void PrintTo(const Dims& dims, std::ostream* stream) { *stream << to_string(dims); }
inline void PrintTo(DType type, std::ostream* stream) { *stream << to_string(type); }

namespace testing {
inline void PrintTo(const Target& target, std::ostream* stream) { *stream << target.name; }
}  // namespace testing

}  // namespace sennit

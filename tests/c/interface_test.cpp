// The C interface: its results, its statuses, and that no misuse gets past it.
#include <thread>

#include "runtime/dlpack.hpp"
#include "sennit/sennit.h"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

/// Takes a handle from a C function, and frees it.
template <class Handle, void (*release)(Handle*)>
struct Owned {
  Owned() = default;
  Owned(Owned&& other) noexcept : handle(std::exchange(other.handle, nullptr)) {}
  ~Owned() { release(handle); }
  operator Handle*() const { return handle; }

  Handle* handle = nullptr;
};
using CArray = Owned<sennit_array, sennit_array_free>;
using CMatrix = Owned<sennit_matrix, sennit_matrix_free>;
using COptions = Owned<sennit_options, sennit_options_free>;
using CSolver = Owned<sennit_solver, sennit_solver_free>;

#define EXPECT_OK(call) EXPECT_EQ(call, SENNIT_OK) << sennit_last_error()
#define EXPECT_STATUS(status, call, words) \
  EXPECT_EQ(call, status);                 \
  EXPECT_THAT(sennit_last_error(), HasSubstr(words))

template <class T>
CArray lent(std::vector<T>& values, std::vector<i64> shape = {}) {
  if (shape.empty()) shape = {std::ssize(values)};
  CArray array;
  EXPECT_OK(sennit_array_wrap(values.data(), static_cast<i32>(shape.size()), shape.data(), nullptr,
                              static_cast<sennit_dtype>(dtype_of<T>()), nullptr, &array.handle));
  return array;
}

class FromC : public OnTarget {
 protected:
  void SetUp() override {
    OnTarget::SetUp();
    if (IsSkipped()) return;
    EXPECT_OK(sennit_device_named(to_string(target()).c_str(), &place));
    EXPECT_OK(sennit_options_create(&options.handle));
    EXPECT_OK(sennit_matrix_from_coo(lent(entries), lent(rows), lent(columns), 2, 2, 1, place,
                                     &a.handle));
  }

  // The matrix is [[2, -1], [-1, 2]], with its first element in two parts.
  std::vector<double> entries{1.5, -1, 2, -1, 0.5};
  std::vector<i32> rows{1, 2, 2, 1, 1};
  std::vector<u16> columns{1, 1, 2, 2, 1};
  std::vector<double> b{0, 3};
  std::vector<double> x{7, 7};
  const sennit_device* place = nullptr;
  COptions options;
  CMatrix a;
  sennit_report report{};
};
SENNIT_INSTANTIATE(FromC, device_targets);

TEST_P(FromC, CopiesConvertAndCrossDevices) {
  std::vector<i32> source{1, 2, 3, 4, 5, 6};
  std::vector<float> result(6);
  const std::array<i64, 2> shape{3, 2};
  const std::array<i64, 2> strides{1, 3};
  CArray by_columns;
  CArray there;
  EXPECT_OK(sennit_array_wrap(source.data(), 2, shape.data(), strides.data(), SENNIT_INT32, nullptr,
                              &by_columns.handle));
  EXPECT_OK(sennit_array_zeros(2, shape.data(), SENNIT_FLOAT16, place, &there.handle));
  EXPECT_EQ(sennit_array_device(there), place);
  EXPECT_EQ(sennit_array_dtype(there), SENNIT_FLOAT16);
  EXPECT_EQ(sennit_array_data(by_columns), source.data());
  EXPECT_OK(sennit_copy(by_columns, there, 0.5));

  DLManagedTensorVersioned* tensor = nullptr;
  CArray shared;
  EXPECT_OK(sennit_array_to_dlpack(there, &tensor));
  sennit_array_free(std::exchange(there.handle, nullptr));
  EXPECT_OK(sennit_array_from_dlpack(tensor, &shared.handle));
  EXPECT_OK(sennit_copy(shared, lent(result, {3, 2}), 1));
  EXPECT_THAT(result, ElementsAre(0.5, 2, 1, 2.5, 1.5, 3));
}

TEST_P(FromC, MultipliesAndSolvesWithTheCallersVectors) {
  EXPECT_OK(sennit_matmul(a, lent(b), lent(x), 2, 1));
  EXPECT_THAT(x, ElementsAre(1, 19));
  CSolver solver;
  EXPECT_OK(sennit_solver_create(a, nullptr, &solver.handle));
  EXPECT_OK(sennit_solver_solve(solver, lent(b), lent(x), lent(x), &report));
  EXPECT_THAT(x, Pointwise(DoubleNear(1e-9), {1, 2}));
  EXPECT_STREQ(report.status, "converged");
  for (double& entry : entries) entry *= 2;
  EXPECT_OK(sennit_solver_update_values(solver, lent(entries)));
  EXPECT_OK(sennit_solver_solve(solver, lent(b), nullptr, lent(x), nullptr));
  EXPECT_THAT(x, Pointwise(DoubleNear(1e-9), {0.5, 1.0}));
  if (!is_fast()) return;

  EXPECT_OK(sennit_lstsq(a, lent(b), nullptr, nullptr, lent(x), &report));
  EXPECT_THAT(x, Pointwise(DoubleNear(1e-7), {1, 2}));
  std::vector<double> value(1);
  EXPECT_OK(sennit_options_set_text(options, "which", "LA"));
  EXPECT_OK(sennit_eigsh(a, nullptr, options, lent(value), lent(x, {2, 1}), &report));
  EXPECT_NEAR(value[0], 3, 1e-9);
}

TEST_P(FromC, AFailureToConvergeIsAStatus) {
  int calls = 0;
  const auto stop = [](i64 /*iteration*/, double /*residual*/, void* count) {
    return ++*static_cast<int*>(count);
  };
  EXPECT_OK(sennit_options_set_callback(options, stop, &calls));
  EXPECT_OK(sennit_options_set_number(options, "maxiter", 1));
  CSolver solver;
  EXPECT_OK(sennit_solver_create(a, options, &solver.handle));
  EXPECT_STATUS(SENNIT_NOT_CONVERGED,
                sennit_solver_solve(solver, lent(b), nullptr, lent(x), &report),
                "after 1 iterations");
  EXPECT_EQ(calls, 1);
  EXPECT_GT(report.residual, 0.1);
}

TEST_P(FromC, MisuseIsNamed) {
  CMatrix none;
  CArray no_array;
  CSolver solver;
  const i64 huge = i64{1} << 50;
  std::vector<float> narrow(2);
  EXPECT_STATUS(SENNIT_VALUE_ERROR, sennit_matmul(a, nullptr, lent(x), 1, 0), "'x' is null");
  EXPECT_STATUS(SENNIT_VALUE_ERROR,
                sennit_matrix_from_coo(lent(entries), lent(rows), lent(columns), 2, 2, 0, place,
                                       &none.handle),
                "row 2");
  EXPECT_STATUS(SENNIT_FILE_ERROR,
                sennit_matrix_load("/absent.mtx", nullptr, nullptr, place, &none.handle), "absent");
  EXPECT_STATUS(SENNIT_TYPE_ERROR, sennit_array_zeros(0, nullptr, 17, place, &no_array.handle),
                "17");
  EXPECT_STATUS(SENNIT_VALUE_ERROR,
                sennit_array_zeros(99, &huge, SENNIT_INT8, place, &no_array.handle), "99");
  EXPECT_EQ(none.handle, nullptr);
  EXPECT_OK(sennit_solver_create(a, options, &solver.handle));
  EXPECT_STATUS(SENNIT_TYPE_ERROR,
                sennit_solver_solve(solver, lent(b), nullptr, lent(narrow), nullptr), "float32");

  CSolver refused;
  EXPECT_OK(sennit_options_set_number(options, "tolerance", 1e-3));
  EXPECT_STATUS(SENNIT_VALUE_ERROR, sennit_solver_create(a, options, &refused.handle),
                "'tolerance' is unknown");
  EXPECT_OK(sennit_options_set_text(options, "method", "qr"));
  EXPECT_STATUS(SENNIT_VALUE_ERROR, sennit_solver_create(a, options, &refused.handle),
                "cg, bicgstab");
  std::thread([] { EXPECT_STREQ(sennit_last_error(), ""); }).join();
}

TEST_P(FromC, AnErrorLeavesNoOldReport) {
  CSolver solver;
  EXPECT_OK(sennit_solver_create(a, nullptr, &solver.handle));
  EXPECT_OK(sennit_solver_solve(solver, lent(b), nullptr, lent(x), &report));
  EXPECT_EQ(sennit_solver_solve(solver, nullptr, nullptr, lent(x), &report), SENNIT_VALUE_ERROR);
  EXPECT_STREQ(report.status, "error");
}

TEST_P(FromC, OnlyGmresTakesARestart) {
  CSolver solver;
  EXPECT_OK(sennit_options_set_number(options, "restart", 5));
  EXPECT_STATUS(SENNIT_VALUE_ERROR, sennit_solver_create(a, options, &solver.handle), "'restart'");
  EXPECT_OK(sennit_options_set_text(options, "method", "gmres"));
  EXPECT_OK(sennit_solver_create(a, options, &solver.handle));
}

TEST_P(FromC, LoadingChecksItsOptions) {
  const Folder folder;
  const std::string path =
      folder.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 3\n")
          .string();
  CMatrix loaded;
  CMatrix none;
  EXPECT_OK(sennit_options_set_number(options, "block_size", 2));
  EXPECT_OK(sennit_matrix_load(path.c_str(), nullptr, options, place, &loaded.handle));
  EXPECT_OK(sennit_options_set_number(options, "rtol", 0.1));
  EXPECT_STATUS(SENNIT_VALUE_ERROR,
                sennit_matrix_load(path.c_str(), nullptr, options, place, &none.handle), "'rtol'");
}

TEST(DlpackFromC, ARefusedTensorIsStillDeleted) {
  bool is_deleted = false;
  dlpack::Managed tensor{{2, 0},
                         &is_deleted,
                         [](dlpack::Managed* self) { *static_cast<bool*>(self->context) = true; },
                         0,
                         {}};
  CArray array;
  EXPECT_STATUS(
      SENNIT_VALUE_ERROR,
      sennit_array_from_dlpack(reinterpret_cast<DLManagedTensorVersioned*>(&tensor), &array.handle),
      "version 2");
  EXPECT_TRUE(is_deleted);
}

}  // namespace
}  // namespace sennit::testing

// These run on every rank of a job, which CTest starts.
#include <gmock/gmock.h>

#include "distributed/access.hpp"
#include "sennit/sennit.h"
#include "sennit/sennit.hpp"
#include "sparse/construct.hpp"
#include "support/targets.hpp"

namespace sennit::distributed {
namespace {

class OnRanks : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!mpi::was_launched_as_job()) GTEST_SKIP() << "it needs an MPI launcher";
    communicator.emplace();
  }

  /// The Laplacian of a square grid. The second rank has no rows.
  Matrix laplacian(i64 side) const {
    const SparseMatrix line = csr(Array(2 * eye(side, side, 0, DType::float64, Device()) -
                                        eye(side, side, 1, DType::float64, Device()) -
                                        eye(side, side, -1, DType::float64, Device())));
    const SparseMatrix unit = csr(eye(side, side, 0, DType::float64, Device()));
    const SparseMatrix whole = sparse::kron(line, unit) + sparse::kron(unit, line);
    const int rank = communicator->rank();
    const Range own =
        rank == 1 ? Range{0, 0}
                  : Shares::even(side * side, communicator->size() - 1).of(std::max(rank - 1, 0));
    const sparse::CsrArrays rows = sparse::take_rows(
        sparse::plain_form(whole).arrays(), arange(own.begin, own.end, 1, DType::int64, Device()));
    return csr(sparse::make_canonical(rows), *communicator);
  }

  static Array ones_for(const Matrix& a) {
    return ones({a.column_range().second - a.column_range().first}, DType::float64, Device());
  }

  std::optional<Communicator> communicator;
};

TEST_F(OnRanks, SolveWithMultigrid) {
  const Matrix a = laplacian(110);
  const Solution solution =
      solve(a, a.T() * ones_for(a), {.preconditioner = Preconditioner::multigrid});
  EXPECT_TRUE(solution.converged);
  EXPECT_LT(solution.iterations, 20);
  EXPECT_LT(max(abs(communicator->gather(solution.x) - 1)).item<double>(), 1e-6);
}

TEST_F(OnRanks, RecoverFromAFailureBetweenAnyTwoMessages) {
  const Matrix a = laplacian(8);
  const Array x = ones_for(a);
  const RanksPtr ranks = detail::DistributedAccess::ranks(a);
  constexpr int steps = 6;
  for (int failing = 0; failing < communicator->size() * steps; ++failing) {
    const auto work = [&] {
      for (int step = 0; step < steps; ++step) {
        if (failing == ranks->rank() * steps + step) throw MemoryError("spent");
        std::ignore =
            step % 2 == 0 ? a * x : communicator->gather(zeros({100'000}, DType::int32, Device()));
      }
    };
    EXPECT_THAT([&] { ranks->together(work); },
                ::testing::ThrowsMessage<MemoryError>(::testing::HasSubstr("spent")));
    EXPECT_EQ(communicator->sum(sum(a * x)).item<double>(), 4 * 8);
  }
}

TEST_F(OnRanks, LoadFromCInBlocksAndFailTogether) {
  const sennit::testing::Folder folder;
  const std::string path = (folder.path / "a.mtx").string();
  save(path, csr(eye(21, 21, 0, DType::float64, Device())));
  sennit_comm* comm = nullptr;
  sennit_options* options = nullptr;
  sennit_matrix* matrix = nullptr;
  ASSERT_EQ(sennit_comm_world(&comm), SENNIT_OK);
  ASSERT_EQ(sennit_options_create(&options), SENNIT_OK);
  EXPECT_EQ(sennit_options_set_number(options, "block_size", 3), SENNIT_OK);

  sennit_matrix** const null_on_first = communicator->rank() == 0 ? nullptr : &matrix;
  EXPECT_EQ(sennit_matrix_load(path.c_str(), comm, options, nullptr, null_on_first),
            SENNIT_VALUE_ERROR);

  i64 length = 0;
  i64 start = 0;
  i64 stop = 0;
  EXPECT_EQ(sennit_matrix_load(path.c_str(), comm, options, nullptr, &matrix), SENNIT_OK);
  EXPECT_EQ(sennit_matrix_extent(matrix, 0, &length, &start, &stop), SENNIT_OK);
  EXPECT_EQ(length, 21);
  EXPECT_EQ(start % 3, 0);
  sennit_matrix_free(matrix);
  sennit_options_free(options);
  sennit_comm_free(comm);
}

TEST_F(OnRanks, ExchangeARing) {
  const i64 rank = communicator->rank();
  const i64 size = communicator->size();
  const Array block = asarray<i64>({-1, rank, -1});
  Halo(*communicator, {size}, {.periodic = {true}}).exchange(block);
  EXPECT_THAT(block.to_vector<i64>(),
              ::testing::ElementsAre((rank + size - 1) % size, rank, (rank + 1) % size));
}

}  // namespace
}  // namespace sennit::distributed

// The gather that puts a matrix's values in order.
#include "sparse/indices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(SparseGather, device_targets);

TEST_P(SparseGather, TakesViewsThatStartPartWayThroughTheirMemory) {
  const Array order = values({0, 0, 2, 0, 1})[Slice{2}];
  const Array source = values({9.0, 10.0, 20.0, 30.0})[Slice{1}];
  EXPECT_THAT(reals(sparse::gather(source, order)), ElementsAre(30, 10, 20));
}

}  // namespace
}  // namespace sennit::testing

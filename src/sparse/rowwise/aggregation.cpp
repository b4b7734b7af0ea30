#include "sparse/rowwise/aggregation.hpp"

#include "core/fail.hpp"
#include "primitives/scan.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sparse/rowwise/launch.hpp"
#include "sparse/rowwise/scaling.hpp"

namespace sennit::sparse {
namespace rowwise {

template <class Number>
struct FindStrengths {
  ROW_KERNEL(find_strengths);
#include "sparse/rowwise/find_strengths.cl"
};

struct KeepStrong {
  using Number = float;
  ROW_KERNEL(keep_strong);
#include "sparse/rowwise/keep_strong.cl"
};

struct SpreadKeys {
  using Number = float;
  ROW_KERNEL(spread_keys);
#include "sparse/rowwise/spread_keys.cl"
};

struct DecideRoots {
  using Number = float;
  ROW_KERNEL(decide_roots);
#include "sparse/rowwise/decide_roots.cl"
};

struct JoinAggregates {
  using Number = float;
  ROW_KERNEL(join_aggregates);
#include "sparse/rowwise/join_aggregates.cl"
};

template <class Number>
struct Orthonormalize {
  ROW_KERNEL(orthonormalize);
#include "sparse/rowwise/orthonormalize.cl"
};

template <class Number>
struct FilterRows {
  ROW_KERNEL(filter_rows);
#include "sparse/rowwise/filter_rows.cl"
};

}  // namespace rowwise

using namespace rowwise;

namespace {

/// Meshes take 6 to 12 rounds, and a round with few undecided nodes costs less than waiting for a
/// GPU.
constexpr int rounds_between_checks = 4;

/// Chooses a distance-2 independent set, in rounds until every key is ROOT or NOT_A_ROOT. Each
/// round decides at least the node with the greatest key.
void choose_roots(const Structure& graph, const Array& keys, OtherRows& others) {
  const Array nearby = ones(keys.shape(), DType::uint32, keys.device());
  const Array own = keys[Slice{0, graph.rows()}];
  do {
    for (int round = 0; round < rounds_between_checks; ++round) {
      others.refresh(keys);
      for_each_row<SpreadKeys>({graph}, keys, nearby);
      others.refresh(nearby);
      for_each_row<DecideRoots>({graph}, nearby, keys);
    }
  } while (
      others.sum_before_and_in_all(any((own != ROOT) & (own != NOT_A_ROOT)).item<i64>()).second >
      0);
}

}  // namespace

Aggregates find_aggregates(const CsrArrays& scaled, bool is_hermitian, double threshold,
                           OtherRows& others) {
  const auto vector = [&](i64 length, DType type) {
    return empty({length}, type, scaled.device());
  };
  const i64 nodes = scaled.columns;
  const Slice own{0, scaled.rows()};
  const Array strengths = vector(scaled.entries(), DType::float32);
  const Array largest = vector(nodes, DType::float32);
  const CsrArrays mirrors = is_hermitian ? scaled : others.with_ghost_rows(scaled);
  for_each_row<FindStrengths>(scaled.data.dtype(), {{scaled.indptr, mirrors.indices, nodes}},
                              mirrors.indptr, mirrors.data, is_hermitian, strengths, largest);
  others.refresh(largest);
  const Structure strong{scaled.indptr, vector(scaled.entries(), DType::int32), nodes};
  const Array keys = vector(nodes, DType::uint32);
  const i64 first_node = others.sum_before_and_in_all(scaled.rows()).first;
  for_each_row<KeepStrong>({scaled}, strengths, largest, threshold, first_node, strong.indices,
                           keys);
  choose_roots(strong, keys, others);

  const Array is_root = keys[own] == ROOT;
  const Array roots_before = primitives::offsets_from_counts(is_root, DType::int32);
  const auto roots = roots_before[-1].item<i64>();
  const auto [first, count] = others.sum_before_and_in_all(roots);
  if (count > most_rowwise_entries)
    fail("multigrid: a level has {} aggregates, past the limit of {}", count, most_rowwise_entries);
  Array of_node = vector(nodes, DType::int32);
  Array joined = vector(nodes, DType::int32);
  copy(where(is_root, roots_before[Slice{0, -1}] + first, count), of_node[own]);
  // Two steps reach every node with a strong link. The last takes those that have only weak ones.
  for (const Structure* graph : {&strong, &strong, static_cast<const Structure*>(&scaled)}) {
    others.refresh(of_node);
    for_each_row<JoinAggregates>({*graph}, strengths, of_node, count, joined);
    std::swap(of_node, joined);
  }
  return {count, {first, first + roots}, of_node[own], strong.indices};
}

Array orthonormalize_aggregates(const Structure& members, i64 block_size, const Array& vectors) {
  const DType type = vectors.dtype();
  const i64 width = vectors.shape(1);
  Array factors = zeros({members.rows() * width, width}, type, vectors.device());
  const double dependent = part_of(type) == DType::float32 ? 1e-4 : 1e-9;
  for_each_row<Orthonormalize>(type, {members}, block_size, width, dependent, vectors, factors);
  return factors;
}

Array filtered_jacobi_step(const CsrArrays& a, const Array& is_kept, const Array& mode,
                           const Array& weights, Side side) {
  Array out = empty_like(a.data);
  for_each_row<FilterRows>(out.dtype(), {a}, a.data, is_kept, mode, weights, side == Side::right,
                           out);
  return out;
}

}  // namespace sennit::sparse

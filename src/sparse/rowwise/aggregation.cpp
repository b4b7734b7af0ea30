#include "sparse/rowwise/aggregation.hpp"

#include "primitives/scan.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sparse/rowwise/launch.hpp"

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

/// Meshes take 6 to 12 rounds, and a round in which little is left costs less than a wait.
constexpr int rounds_between_checks = 4;

/// Goes on until every key is ROOT or NOT_A_ROOT. Each round decides the greatest key at least.
void choose_roots(const Structure& graph, const Array& keys) {
  const Array nearby = ones(keys.shape(), DType::uint32, keys.device());
  do {
    for (int round = 0; round < rounds_between_checks; ++round) {
      for_each_row<SpreadKeys>({graph}, keys, nearby);
      for_each_row<DecideRoots>({graph}, nearby, keys);
    }
  } while (any((keys != ROOT) & (keys != NOT_A_ROOT)).item<bool>());
}

}  // namespace

Aggregates find_aggregates(const CsrArrays& scaled, bool is_hermitian, double threshold) {
  const auto vector = [&](i64 length, DType type) {
    return empty({length}, type, scaled.device());
  };
  const i64 nodes = scaled.rows();
  const Array strengths = vector(scaled.entries(), DType::float32);
  const Array largest = vector(nodes, DType::float32);
  for_each_row<FindStrengths>(scaled.data.dtype(), {scaled}, scaled.indptr, scaled.data,
                              is_hermitian, strengths, largest);
  const Structure strong{scaled.indptr, vector(scaled.entries(), DType::int32), nodes};
  const Array keys = vector(nodes, DType::uint32);
  for_each_row<KeepStrong>({scaled}, strengths, largest, threshold, strong.indices, keys);
  choose_roots(strong, keys);

  const Array is_root = keys == ROOT;
  const Array roots_before = primitives::offsets_from_counts(is_root, DType::int32);
  const auto count = roots_before[-1].item<i64>();
  Array of_node = where(is_root, roots_before[Slice{0, -1}], count);
  Array joined = vector(nodes, DType::int32);
  // Two steps reach every node with a strong link. The last takes those that have only weak ones.
  for (const Structure* graph : {&strong, &strong, static_cast<const Structure*>(&scaled)}) {
    for_each_row<JoinAggregates>({*graph}, strengths, of_node, count, joined);
    std::swap(of_node, joined);
  }
  return {count, of_node, strong.indices};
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

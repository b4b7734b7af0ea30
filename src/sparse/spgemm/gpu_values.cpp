// The values of a sparse product on a GPU, once its structure is known.
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "primitives/scatter.hpp"
#include "primitives/search.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sparse/spgemm/bins.hpp"
#include "sparse/spgemm/product.hpp"

namespace sennit::sparse {
namespace {

// A team takes a step for each entry in a row of `a`, one after another. A row with many steps
// is better expanded into its terms, if the steps have few terms each or are very many.
constexpr i64 many_steps = 1024;
constexpr i64 too_many_steps = 32768;
constexpr i64 few_terms_per_step = 32;
/// A batch of expanded terms takes several times their size, so it has at most this share of the
/// three matrices' entries, unless that is too few to keep a GPU busy.
constexpr i64 entries_per_expanded_term = 8;
constexpr i64 least_expanded_terms = 1 << 20;

/// The largest team whose sums fit in shared memory.
int most_log_team(const CsrArrays& a) {
  const gpu::Limits& limits = gpu::gpu_of(a.data).limits();
  // This mirrors the shared arrays of sum_products.cl.
  const i64 lane_bytes =
      (ENTRIES_PER_LANE + 2) * (size_of(a.indices.dtype()) + size_of(a.data.dtype())) + 4;
  int log_team = limits.log_threads();
  while ((lane_bytes << log_team) > limits.shared_bytes) --log_team;
  return log_team;
}

void sum_in_teams(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out, const Expr& sizes) {
  const int most = most_log_team(a);
  const RowBins bins(sizes, most, a.indices.dtype());
  const auto run = [&](int log_team, const Array& list, i64 first, i64 count, const Array& places) {
    const TeamLaunch launch(StructureKernel::sum_products, a, log_team, count);
    launch_structure(
        launch.variant, launch.groups,
        {&list, &places, Whole(a.indptr), Whole(a.indices), Whole(a.data), Whole(b.indptr),
         Whole(b.indices), Whole(b.data), Whole(out.indptr), Whole(out.indices)},
        {&out.data}, {0, count, first, log_team});
  };
  bins.for_each([&](int log_team, Range places) {
    if (log_team < most) return run(log_team, bins.list, places.begin, places.size(), out.indptr);
    const i64 piece = ENTRIES_PER_LANE << most;
    const Array rows = bins.list[Slice{places.begin, places.end}];
    const Array starts = primitives::gather(out.indptr, rows);
    const Array ends = primitives::gather(out.indptr[Slice{1}], rows);
    const RowTasks pieces(rows, floor_divide(ends - starts + (piece - 1), piece));
    run(log_team, pieces.rows, -1, pieces.rows.size(),
        pieces.spread(starts) + pieces.ordinals * piece);
  });
}

/// Lists every term of these rows with its place in the product, and scatters them there.
void add_expanded_terms(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out,
                        const Array& rows) {
  using primitives::gather;
  const CsrArrays chosen = take_rows(a, rows);
  const Array entry_rows = gather(rows, expand_rows(chosen));
  const Array terms_before =
      primitives::offsets_from_counts(gather(row_lengths(b.indptr), chosen.indices));
  const i64 batch =
      std::max((a.entries() + b.entries() + out.entries()) / entries_per_expanded_term,
               least_expanded_terms);
  const Array limits =
      arange(0, terms_before[-1].item<i64>() + batch, batch, DType::int64, a.device());
  const auto cuts = primitives::search_sorted(terms_before, limits, false).to_vector<i64>();
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
    const Slice entries{cuts[i], cuts[i + 1]};
    const CsrArrays terms = take_rows(b, chosen.indices[entries]);
    const Array owners = expand_rows(terms);
    const Array places = locate(out, gather(entry_rows[entries], owners), terms.indices);
    copy(gather(chosen.data[entries], owners) * terms.data, terms.data);
    primitives::scatter(out.data, places, terms.data, {.reduce = Reduce::add});
  }
}

}  // namespace

void product_values_on_gpu(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out) {
  const Expr steps = row_lengths(a.indptr);
  const Expr sizes = row_lengths(out.indptr);
  if (max(steps).item<i64>() <= many_steps) return sum_in_teams(a, b, out, sizes);

  const Expr pieces = floor_divide(sizes, ENTRIES_PER_LANE << most_log_team(a)) + 1;
  const Array is_expanded =
      (steps > too_many_steps) |
      ((steps > many_steps) & (count_terms(a, b) < pieces * steps * few_terms_per_step));
  const Array rows = primitives::Compaction::of_nonzero(is_expanded).positions(a.indices.dtype());
  if (rows.size() > 0) {
    copy(0, out.data);
    add_expanded_terms(a, b, out, rows);
  }
  sum_in_teams(a, b, out, where(is_expanded, 0, sizes));
}

}  // namespace sennit::sparse

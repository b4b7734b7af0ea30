#include "sparse/spgemm/merging.hpp"

#include "primitives/scan.hpp"
#include "sennit/creation.hpp"
#include "sennit/reductions.hpp"

namespace sennit::sparse {
namespace {

constexpr int log_group = 7;
constexpr i64 warp_size = 32;
/// A cursor is a thread's position in one of the rows of `b` that it merges. A thread's number of
/// cursors is a multiple of this, so that few kernels are compiled.
constexpr i64 cursor_step = 4;
/// A thread in a team has at most this many cursors. On an H200, 4 took up to 25% longer on meshes,
/// and 16 up to 30%.
constexpr i64 most_cursors = 8;
/// A thread that has a row to itself exchanges nothing with other lanes, which is worth the
/// registers for more cursors.
constexpr i64 most_cursors_alone = 12;
/// Merging needs every row of `b` to be at most this long. A row is merged one column after
/// another, so a few long rows would hold up all the rest.
constexpr i64 longest_merged_row = 256;
/// Every step looks at all of a team's cursors, whether they yield a term or not.
/// On an H200, merging won at 16 looks for each term, and lost at 23.
constexpr double most_looks_per_term = 18;
constexpr i64 sampled_rows = 1024;

double mean_length(const Structure& x) {
  return static_cast<double>(x.entries()) / static_cast<double>(x.rows());
}

}  // namespace

std::optional<RowMerger> RowMerger::choose(const CsrArrays& a, const CsrArrays& b) {
  const auto longest = [](const Structure& x) { return max(row_lengths(x.indptr)); };
  const auto lengths = stack(evaluate({longest(a), longest(b)})).to_vector<i64>();
  const bool has_teams = primitives::has_warps(gpu::gpu_of(a.data));
  const bool is_alone = lengths[0] <= most_cursors_alone;
  if (lengths[1] > longest_merged_row) return std::nullopt;
  if (!is_alone && (!has_teams || lengths[0] > most_cursors * warp_size)) return std::nullopt;

  RowMerger merger;
  const i64 team =
      is_alone ? 1 : static_cast<i64>(std::bit_ceil<u64>(ceil_div(lengths[0], most_cursors)));
  merger.log_team_ = std::countr_zero(static_cast<u64>(team));
  merger.cursors_ = static_cast<int>(round_up(ceil_div(lengths[0], team), cursor_step));
  const auto looks_per_step = static_cast<double>(merger.cursors_ * team);
  // A step yields one term at least.
  if (looks_per_step <= most_looks_per_term) return merger;
  const auto steps = mean(merger.count(a, b, ceil_div(a.rows(), sampled_rows))).item<double>();
  if (steps * looks_per_step > most_looks_per_term * mean_length(a) * mean_length(b))
    return std::nullopt;
  return merger;
}

CsrArrays RowMerger::product(const CsrArrays& a, const CsrArrays& b) const {
  const Array indptr = primitives::offsets_from_counts(count(a, b, 1));
  CsrArrays out = allocate_result("matmul", indptr, b.columns, b.indices.dtype(), b.data.dtype());
  if (out.entries() > 0) list(a, b, indptr, &out.indices, out.data);
  return out;
}

void RowMerger::set_values(const CsrArrays& a, const CsrArrays& b, const Array& indptr,
                           const Array& values) const {
  list(a, b, as_plain(indptr, DType::int64), nullptr, values);
}

Array RowMerger::count(const CsrArrays& a, const CsrArrays& b, i64 stride) const {
  Array counts = empty({ceil_div(a.rows(), stride)}, b.indices.dtype(), a.device());
  const StructureVariant variant = variant_for(StructureKernel::count_merged, a);
  launch_structure(variant, groups_for(variant, counts.size()),
                   {Whole(a.indptr), Whole(a.indices), Whole(b.indptr), Whole(b.indices)},
                   {&counts}, {0, counts.size(), stride, log_team_});
  return counts;
}

void RowMerger::list(const CsrArrays& a, const CsrArrays& b, const Array& indptr,
                     const Array* columns, const Array& values) const {
  const StructureVariant variant = variant_for(StructureKernel::list_merged, a);
  launch_structure(variant, groups_for(variant, a.rows()),
                   {Whole(a.indptr), Whole(a.indices), Whole(b.indptr), Whole(b.indices),
                    Whole(a.data), Whole(b.data), Whole(indptr)},
                   {columns != nullptr ? columns : &values, &values},
                   {0, a.rows(), columns != nullptr ? 1 : 0, log_team_});
}

StructureVariant RowMerger::variant_for(StructureKernel kernel, const CsrArrays& a) const {
  StructureVariant variant(kernel, a,
                           kernel == StructureKernel::list_merged ? a.data.dtype() : DType::uint32);
  variant.option = static_cast<u8>(cursors_);
  variant.group.log_threads = std::min<u8>(variant.group.log_threads, log_group);
  return variant;
}

}  // namespace sennit::sparse

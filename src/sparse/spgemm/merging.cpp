#include "sparse/spgemm/merging.hpp"

#include <fmt/format.h>

#include "primitives/scan.hpp"
#include "sennit/creation.hpp"
#include "sennit/reductions.hpp"
#include "solve/preconditioners/multigrid/knob.hpp"

namespace sennit::sparse {
namespace {

constexpr int log_group = 7;
constexpr i64 warp_size = 32;
/// A thread's cursors come in multiples of the first, which keeps the kernels few.
constexpr i64 cursor_step = 4;
#define most_cursors static_cast<i64>(knob("CUR", 8))
#define most_cursors_alone static_cast<i64>(knob("CURA", 12))
/// A row's steps come one after another, so a few long rows would hold up all the rest.
constexpr i64 longest_merged_row = 256;
/// Every step looks at all of a team's cursors, whether they yield a term or not.
#define most_looks_per_term knob("LOOKS", 8)
constexpr i64 sampled_rows = 1024;

double mean_length(const Structure& x) {
  return static_cast<double>(x.entries()) / static_cast<double>(x.rows());
}

}  // namespace

std::optional<RowMerger> RowMerger::choose(const CsrArrays& a, const CsrArrays& b) {
  if (most_looks_per_term == 0) return std::nullopt;
  const auto longest = [](const Structure& x) { return max(row_lengths(x.indptr)); };
  const auto lengths = stack(evaluate({longest(a), longest(b)})).to_vector<i64>();
  const bool has_teams = primitives::has_warps(gpu::gpu_of(a.data));
  const bool is_alone = lengths[0] <= most_cursors_alone;
  if (lengths[1] > longest_merged_row) return std::nullopt;
  if (!is_alone && (!has_teams || lengths[0] > most_cursors * warp_size)) return std::nullopt;

  RowMerger merger(a, b);
  const i64 team =
      is_alone ? 1 : static_cast<i64>(std::bit_ceil<u64>(ceil_div(lengths[0], most_cursors)));
  merger.log_team_ = std::countr_zero(static_cast<u64>(team));
  merger.cursors_ = static_cast<int>(round_up(ceil_div(lengths[0], team), cursor_step));
  const auto looks_per_step = static_cast<double>(merger.cursors_ * team);
  // A step yields one term at least.
  if (looks_per_step <= most_looks_per_term) return merger;
  const auto steps = mean(merger.count(ceil_div(a.rows(), sampled_rows))).item<double>();
  if (knob("SAY", 0) != 0)
    fmt::print("  rows {} a {:.1f}/{} b {:.1f}/{} out {:.1f} looks {:.1f}\n", a.rows(),
               mean_length(a), lengths[0], mean_length(b), lengths[1], steps,
               steps * looks_per_step / mean_length(a) / mean_length(b));
  if (steps * looks_per_step > most_looks_per_term * mean_length(a) * mean_length(b))
    return std::nullopt;
  return merger;
}

CsrArrays RowMerger::product() const {
  const Array indptr = primitives::offsets_from_counts(count(1));
  CsrArrays out =
      allocate_result("matmul", indptr, b_.columns, b_.indices.dtype(), b_.data.dtype());
  if (out.entries() > 0) list(indptr, &out.indices, out.data);
  return out;
}

void RowMerger::set_values(const Array& indptr, const Array& values) const {
  list(as_plain(indptr, DType::int64), nullptr, values);
}

void RowMerger::list(const Array& indptr, const Array* columns, const Array& values) const {
  launch_structure(variant(StructureKernel::list_merged), groups(a_.rows()),
                   {Whole(a_.indptr), Whole(a_.indices), Whole(b_.indptr), Whole(b_.indices),
                    Whole(a_.data), Whole(b_.data), Whole(indptr)},
                   {columns != nullptr ? columns : &values, &values},
                   {0, a_.rows(), columns != nullptr ? 1 : 0, log_team_});
}

Array RowMerger::count(i64 stride) const {
  Array counts = empty({ceil_div(a_.rows(), stride)}, b_.indices.dtype(), a_.device());
  launch_structure(variant(StructureKernel::count_merged), groups(counts.size()),
                   {Whole(a_.indptr), Whole(a_.indices), Whole(b_.indptr), Whole(b_.indices)},
                   {&counts}, {0, counts.size(), stride, log_team_});
  return counts;
}

StructureVariant RowMerger::variant(StructureKernel kernel) const {
  StructureVariant variant(
      kernel, a_, kernel == StructureKernel::list_merged ? a_.data.dtype() : DType::uint32);
  variant.option = static_cast<u8>(cursors_);
  variant.group.log_threads = std::min<u8>(variant.group.log_threads, log_group);
  return variant;
}

i64 RowMerger::groups(i64 rows) const {
  return ceil_div(rows << log_team_,
                  i64{1} << variant(StructureKernel::count_merged).group.log_threads);
}

}  // namespace sennit::sparse

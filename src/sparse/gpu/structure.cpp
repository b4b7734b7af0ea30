// The GPU's side of structure_jobs.hpp, and of dividing rows.
#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "primitives/segments.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sparse/division.hpp"
#include "sparse/gpu/structure_kernels.hpp"
#include "sparse/structure_jobs.hpp"

namespace sennit::sparse {
namespace {

i64 tiles_for(i64 count, const Array& like) {
  return ceil_div(count, i64{gpu::gpu_of(like).limits().threads} * ITEMS);
}

/// A structure with stand-in indices, for the kernels that read only `indptr`.
Structure rows_alone(const Array& indptr) { return {indptr, indptr, 0}; }

}  // namespace

void expand_rows_on_gpu(const Array& indptr, const Array& out) {
  launch_structure({StructureKernel::expand_rows, rows_alone(indptr)}, tiles_for(out.size(), out),
                   {Whole(indptr)}, {&out}, {0, out.size(), indptr.size() - 1, 0});
}

void locate_on_gpu(const Structure& a, const Array& rows, const Array& columns, const Array& out) {
  launch_structure({StructureKernel::locate, a}, tiles_for(out.size(), out),
                   {Whole(a.indptr), Whole(a.indices), Whole(rows), Whole(columns)}, {&out},
                   {0, out.size(), a.rows(), a.entries()});
}

void copy_rows_on_gpu(const CsrArrays& a, const Array& starts, const CsrArrays& out) {
  launch_structure({StructureKernel::copy_rows, out, raw_type(size_of(a.data.dtype()))},
                   tiles_for(out.entries(), starts),
                   {&out.indptr, &starts, Whole(a.indices), Whole(a.data)},
                   {&out.indices, &out.data}, {0, out.entries(), out.rows(), 0});
}

CsrArrays merge_on_gpu(const CsrArrays& a, const CsrArrays& b, bool subtracts) {
  const DType type = a.data.dtype();
  gpu::gpu_of(a.data).check_float64("add", part_of(type) == DType::float64);
  const Array places = empty({b.entries()}, a.indptr.dtype(), a.device());
  const Array is_new = empty({b.entries()}, DType::bool_, a.device());
  launch_structure({StructureKernel::match_entries, a}, tiles_for(b.entries(), places),
                   {Whole(a.indptr), Whole(a.indices), Whole(b.indptr), Whole(b.indices)},
                   {&places, &is_new}, {0, b.entries(), b.rows(), 0});
  const Array new_before = primitives::offsets_from_counts(is_new, places.dtype());
  CsrArrays out = allocate_result("add", a.indptr + primitives::gather(new_before, b.indptr),
                                  a.columns, a.indices.dtype(), type);

  StructureVariant variant(StructureKernel::merge_entries, a, type);
  variant.option = subtracts ? 1 : 0;
  launch_structure(variant, tiles_for(std::max(a.entries(), b.entries()), places),
                   {Whole(a.indptr), Whole(a.indices), Whole(a.data), Whole(b.indptr),
                    Whole(b.indices), Whole(b.data), &places, &new_before},
                   {&out.indices, &out.data}, {0, a.entries(), a.rows(), b.entries()});
  return out;
}

std::vector<RowSpan> find_spans_on_gpu(const Array& indptr, i64 capacity) {
  const i64 rows = indptr.size() - 1;
  // The last chunk starts past the last row, so that the table ends with the number of rows.
  const i64 chunks = ceil_div(indptr[-1].item<i64>() + rows, CHUNK_BLOCKS * capacity) + 1;
  const Array cuts = empty({chunks * CHUNK_SLOTS}, DType::int64, indptr.device());
  // Small groups spread the chunks' long chains of loads over more processors.
  StructureVariant variant(StructureKernel::cut_rows, rows_alone(indptr));
  constexpr int log_small_group = 5;
  variant.group.log_threads = log_small_group;
  launch_structure(variant, ceil_div(chunks, 1 << log_small_group), {Whole(indptr)}, {&cuts},
                   {0, chunks, rows, capacity});
  const Array table = zeros({3, cuts.size()}, DType::int64, indptr.device());
  copy(cuts, table[0]);
  copy(primitives::gather(indptr, cuts), table[1]);
  copy(primitives::reduce_segments(row_lengths(indptr), cuts, {.reduce = Reduce::max}),
       table[{2, Slice{0, -1}}]);

  const Array on_host = table.to(Device());
  const i64* row = elements_of<i64>(on_host[0]);
  const i64* entry = elements_of<i64>(on_host[1]);
  const i64* longest = elements_of<i64>(on_host[2]);
  std::vector<RowSpan> spans;
  spans.reserve(chunks * CHUNK_BLOCKS);
  for (i64 i = 0; i + 1 < cuts.size(); ++i) {
    if (row[i] < row[i + 1])
      spans.push_back({{row[i], row[i + 1]}, {entry[i], entry[i + 1]}, longest[i]});
  }
  return spans;
}

}  // namespace sennit::sparse

// The structure of a sparse product on a GPU. Every row is first counted in a hash table. Those
// that overflow it are counted and listed through bitmaps instead.
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "primitives/scatter.hpp"
#include "primitives/segments.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sparse/spgemm/bins.hpp"
#include "sparse/spgemm/product.hpp"

namespace sennit::sparse {
namespace {

using primitives::Compaction;
using primitives::gather;

class ProductStructure {
 public:
  ProductStructure(const CsrArrays& a, const CsrArrays& b)
      : a_(a), b_(b), terms_(count_terms(a, b)) {}

  CsrArrays find() const {
    const Array counts = zeros({a_.rows()}, index_, a_.device());
    run_hashed(StructureKernel::count_hashed, minimum(terms_, b_.columns), terms_, counts);
    const Array is_wide = counts > (ENTRIES_PER_LANE << log_threads_);
    const Array wide_rows = Compaction::of_nonzero(is_wide).positions(index_);
    std::optional<Windows> windows;
    if (wide_rows.size() > 0) windows = count_windows(wide_rows, counts);

    const Array indptr = primitives::offsets_from_counts(counts);
    CsrArrays out = allocate_result("matmul", indptr, b_.columns, index_, b_.data.dtype());
    run_hashed(StructureKernel::list_hashed, where(is_wide, 0, counts), indptr, out.indices);
    if (windows) {
      const Array places = gather(indptr, windows->rows) + windows->entries_before;
      run_windowed(StructureKernel::list_windowed, *windows, places, out.indices);
    }
    return out;
  }

 private:
  /// The tasks of the bitmap kernel.
  struct Windows {
    Array rows;
    Array first_columns;
    /// How many of the row's entries lie in its earlier windows.
    Array entries_before;
  };

  void run_hashed(StructureKernel kernel, const Expr& sizes, const Array& indptr,
                  const Array& out) const {
    const RowBins bins(sizes, log_threads_, index_);
    bins.for_each([&](int log_team, Range places) {
      const TeamLaunch launch(kernel, a_, log_team, places.size());
      launch_structure(launch.variant, launch.groups,
                       {&bins.list, Whole(a_.indptr), Whole(a_.indices), Whole(b_.indptr),
                        Whole(b_.indices), &terms_, &indptr},
                       {&out}, {0, places.size(), places.begin, log_team});
    });
  }

  void run_windowed(StructureKernel kernel, const Windows& windows, const Array& places,
                    const Array& out) const {
    const TeamLaunch launch(kernel, a_, log_threads_, windows.rows.size());
    launch_structure(launch.variant, launch.groups,
                     {&windows.rows, &windows.first_columns, Whole(a_.indptr), Whole(a_.indices),
                      Whole(b_.indptr), Whole(b_.indices), &terms_, &places},
                     {&out}, {});
  }

  /// The least or the greatest column of each of these rows of the product, as int64.
  Array extreme_columns(const Array& rows, Reduce reduce) const {
    const bool least = reduce == Reduce::min;
    const Array ends = least ? b_.indptr[Slice{0, -1}] : Array(b_.indptr[Slice{1}] - 1);
    const Array of_b =
        where(row_lengths(b_.indptr) > 0, gather(b_.indices, ends), least ? b_.columns : 0);
    const Array of_product =
        primitives::reduce_segments(of_b, a_.indptr, {.reduce = reduce, .order = a_.indices});
    return as_plain(gather(of_product, rows), DType::int64);
  }

  /// Cuts the span of each of these rows into windows, and replaces the rows' counts.
  Windows count_windows(const Array& rows, const Array& counts) const {
    const i64 width = i64{WINDOW_WORDS} * 32 << log_threads_;
    const Array least = extreme_columns(rows, Reduce::min);
    const RowTasks tasks(rows, floor_divide(extreme_columns(rows, Reduce::max) - least, width) + 1);
    Windows windows{tasks.rows, tasks.spread(least) + tasks.ordinals * width, {}};

    const Array found = empty(tasks.rows.shape(), index_, a_.device());
    run_windowed(StructureKernel::count_windowed, windows, terms_, found);
    const Array before_task = primitives::offsets_from_counts(found);
    const Array before_row = gather(before_task, tasks.offsets);
    primitives::scatter(counts, rows, astype(row_lengths(before_row), index_), {.distinct = true});
    windows.entries_before = before_task[Slice{0, -1}] - tasks.spread(before_row);
    return windows;
  }

  const CsrArrays& a_;
  const CsrArrays& b_;
  Array terms_;
  DType index_ = a_.indices.dtype();
  int log_threads_ = gpu::gpu_of(terms_).limits().log_threads();
};

}  // namespace

CsrArrays product_structure_on_gpu(const CsrArrays& a, const CsrArrays& b) {
  return ProductStructure(a, b).find();
}

}  // namespace sennit::sparse

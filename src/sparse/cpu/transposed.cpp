// Transposed products of plain CSR. The blocks are grouped into parts, and each part scatters its
// terms into sums of its own for the columns that it touches. The parts' sums are then added up in
// order. The parts depend only on the structure and the shapes, so the bits are the same on any
// number of threads.
#include <bit>

#include "core/settings.hpp"
#include "cpu/threads.hpp"
#include "runtime/memory.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/cpu/results.hpp"
#include "sparse/cpu/run.hpp"
#include "sparse/cpu/survey.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

struct ScatterPart {
  Range blocks;
  Range columns;
  /// Where the part's sums start among those of all the parts.
  i64 first_sum;
};

Range joined(Range a, Range b) {
  if (a.size() == 0 || b.size() == 0) return a.size() == 0 ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// Chooses as many parts as it can while their sums stay small relative to the matrix. A mesh's
/// parts hardly share columns, but each part of a random graph needs a sum for every column.
std::vector<ScatterPart> choose_parts(const Survey& survey, const Structure& structure, i64 width) {
  constexpr i64 most_parts = 64;
  constexpr i64 least_blocks = 4;
  constexpr i64 entries_for_each_sum = 5;
  const i64 blocks = std::ssize(survey.findings);
  const i64 most_sums =
      std::max(structure.entries() / entries_for_each_sum / width, 2 * structure.columns);
  std::vector<ScatterPart> parts;
  for (i64 count = std::clamp<i64>(std::bit_floor<u64>(blocks / least_blocks), 1, most_parts);;
       count /= 2) {
    parts.clear();
    i64 sums = 0;
    for (i64 i = 0; i < count; ++i) {
      ScatterPart part{{blocks * i / count, blocks * (i + 1) / count}, {}, sums};
      for (i64 block = part.blocks.begin; block < part.blocks.end; ++block)
        part.columns = joined(part.columns, survey.findings[block].columns);
      sums += parts.emplace_back(part).columns.size();
    }
    if (sums <= most_sums) return parts;
  }
}

/// A column may have millions of terms, which are added one by one, so sums have double precision.
template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::complex<double>>;

/// Adds a block's terms to `sums`, whose first row belongs to the matrix's column `lowest`.
template <bool prefetches, class T, class Column>
[[gnu::noinline]] void scatter(const T* values, const Column* columns, std::span<const u16> ends,
                               const T* x, Panel panel, Wide<T>* __restrict sums, i64 lowest) {
  constexpr i64 stream_distance = 2048;
  constexpr i64 distance = gather_distance / 4;
  i64 i = 0;
  for (const i64 end : ends) {
    cpu::prefetch_line(cpu::address_of(values, i + stream_distance));
    cpu::prefetch_line(cpu::address_of(columns, i + stream_distance));
    const Wide<T> factor = x[0];
    for (; i < end; ++i) {
      if (prefetches)
        cpu::prefetch_line<cpu::Cache::first>(
            cpu::address_of(sums, (columns[i + distance] - lowest) * panel.width));
      if (panel.width == 1) {
        sums[columns[i] - lowest] += times(Wide<T>(values[i]), factor);
        continue;
      }
      Wide<T>* row = sums + (columns[i] - lowest) * panel.width;
      const Wide<T> value = values[i];
      for (i64 j = 0; j < panel.width; ++j) row[j] += times(value, Wide<T>(x[j]));
    }
    x += panel.pitch;
  }
}

template <class T>
class TransposedProduct {
 public:
  TransposedProduct(Pattern& pattern, const Array& values, const Product& product)
      : pattern_(pattern),
        survey_(pattern.survey()),
        values_(values),
        product_(product),
        width_(product.columns()),
        parts_(choose_parts(survey_, pattern, width_)),
        sums_(scratch_array({parts_.back().first_sum + parts_.back().columns.size(), width_},
                            dtype_of<Wide<T>>(), Device())) {}

  void run() const {
    const i64 stripes = ceil_div(pattern_.columns, stripe_rows);
    Results results(product_, stripes);
    cpu::parallel_each(std::span(parts_), results.work(pattern_.entries()),
                       [&](const ScatterPart& part) { scatter_part(part); });
    cpu::parallel_ranges(stripes, sums_.nbytes() + product_.out.nbytes(), [&](Range range) {
      std::vector<Wide<T>> totals;
      for (i64 index = range.begin; index < range.end; ++index) {
        const Range rows{index * stripe_rows,
                         std::min((index + 1) * stripe_rows, pattern_.columns)};
        results.write({0, rows.begin, -1, 0, static_cast<i32>(rows.size()), 0}, index,
                      [&](i64 first_column, Panel panel, std::byte* sums) {
                        add_parts(rows, {first_column, first_column + panel.width}, totals);
                        std::ranges::transform(totals, reinterpret_cast<T*>(sums),
                                               [](Wide<T> sum) { return static_cast<T>(sum); });
                      });
      }
    });
  }

 private:
  static constexpr i64 stripe_rows = 1024;

  Wide<T>* sums_of(const ScatterPart& part) const {
    return elements_of<Wide<T>>(sums_) + part.first_sum * width_;
  }

  void scatter_part(const ScatterPart& part) const {
    const auto blocks = records_in<const RowBlock>(survey_.partition.blocks);
    Wide<T>* const sums = sums_of(part);
    const bool is_far =
        cpu::outgrows_near_caches(part.columns.size() * width_ * i64{sizeof(Wide<T>)});
    WorkingValues working(values_, product_);
    u16 ends[plain_block_entries];
    // Sums are cleared as they are reached, which leaves them in the cache.
    i64 cleared = 0;
    const auto clear_until = [&](i64 column) {
      const i64 count = (column - part.columns.begin) * width_;
      if (count > cleared) std::fill(sums + std::exchange(cleared, count), sums + count, Wide<T>());
    };
    for (i64 index = part.blocks.begin; index < part.blocks.end; ++index) {
      const RowBlock& block = blocks[index];
      const BlockSurvey& found = survey_.findings[index];
      if (block.entries == 0) continue;
      clear_until(found.columns.end);
      find_row_ends(pattern_.indptr, block, ends);
      visit_indices(pattern_.indices, [&]<class Column>(const Column* columns) {
        const auto kernel = is_far && found.x_into != cpu::Cache::none ? scatter<true, T, Column>
                                                                       : scatter<false, T, Column>;
        kernel(reinterpret_cast<const T*>(working.of(block)), columns + block.first_entry,
               std::span(ends, block.rows), elements_of<T>(product_.x) + block.first_row * width_,
               {width_, width_}, sums, part.columns.begin);
      });
    }
  }

  void add_parts(Range rows, Range columns, std::vector<Wide<T>>& totals) const {
    totals.assign(static_cast<std::size_t>(rows.size() * columns.size()), {});
    for (const ScatterPart& part : parts_) {
      const Range shared{std::max(rows.begin, part.columns.begin),
                         std::min(rows.end, part.columns.end)};
      // If the panel has all the output's columns, its rows are contiguous, and are added as one
      // run.
      const i64 run_rows = columns.size() == width_ ? shared.size() : 1;
      for (i64 row = shared.begin; row < shared.end; row += run_rows) {
        const Wide<T>* sums = sums_of(part) + (row - part.columns.begin) * width_ + columns.begin;
        Wide<T>* total = &totals[(row - rows.begin) * columns.size()];
        for (i64 i = 0; i < run_rows * columns.size(); ++i) total[i] += sums[i];
      }
    }
  }

  const Pattern& pattern_;
  const Survey& survey_;
  const Array& values_;
  const Product& product_;
  i64 width_;
  std::vector<ScatterPart> parts_;
  Array sums_;
};

}  // namespace

void multiply_transposed_on_cpu(Pattern& pattern, const Array& values, const Product& product) {
  if (logging())
    log("cpu: matmul: transposed CSR, {} columns of {}", product.columns(),
        to_string(product.working));
  with_working_operands(product, [&](const Product& working) {
    visit_working_type(working.working,
                       [&]<class T>(T) { TransposedProduct<T>(pattern, values, working).run(); });
  });
}

}  // namespace sennit::sparse

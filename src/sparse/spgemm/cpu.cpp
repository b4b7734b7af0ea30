// Sparse times sparse on the CPU. A thread makes a row at a time in a hash table, which stays in
// its cache however many columns the product has.
#include <atomic>
#include <bit>

#include "cpu/threads.hpp"
#include "primitives/scan.hpp"
#include "sennit/creation.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/cpu/ranks.hpp"
#include "sparse/spgemm/product.hpp"

namespace sennit::sparse {
namespace {

/// The columns of one row of the product. Each has a slot, at which the caller keeps its sum.
template <class Index>
class ColumnTable {
 public:
  /// A copy of the table's state, which a loop can keep in registers.
  struct Probe {
    Index* keys;
    u64 mask;
    int bits;

    /// The column's slot, or the free one that it would take.
    u64 find(Index column) const {
      // Adjacent columns get adjacent slots, and far ranges are strewn over the table.
      u64 slot = (static_cast<u64>(column) + (static_cast<u64>(column) >> bits) * odd_step) & mask;
      // A free slot is negative, so one test passes both it and a match, which no branch predicts.
      while ((keys[slot] ^ column) > 0) [[unlikely]] slot = (slot + odd_step) & mask;
      return slot;
    }
  };

  /// Makes room for up to `most` of `columns` columns. The table must be empty.
  Probe prepare(i64 most, i64 columns) {
    const i64 wanted = std::max(std::min(8 * most, roomy_slots), 2 * most);
    const u64 size = std::bit_ceil<u64>(std::min(std::max(wanted, least_slots), columns + 1));
    if (keys_.size() < size) keys_.resize(size, -1);
    if (std::ssize(used) <= most) used.resize(most + 1);
    return {keys_.data(), size - 1, std::countr_zero(size)};
  }

  void clear(i64 count) {
    for (i64 i = 0; i < count; ++i) keys_[used[i]] = -1;
  }

  /// The slots that are taken, in the order of their first terms.
  std::vector<u64> used;

 private:
  static constexpr u64 odd_step = 0x9E3779B1;
  /// Up to this size, a table is kept so empty that few columns collide.
  static constexpr i64 roomy_slots = 16384;
  static constexpr i64 least_slots = 1024;

  std::vector<Index> keys_;
};

template <class Index>
struct Factor {
  explicit Factor(const Structure& x)
      : starts(elements_of<Index>(x.indptr)), columns(elements_of<Index>(x.indices)) {}

  const Index* starts;
  const Index* columns;
};

template <class Index>
class RowProducts {
 public:
  RowProducts(const CsrArrays& a, const CsrArrays& b) : a_(a), b_(b) {}

  Array count() const {
    Array counts = empty({a_.rows()}, dtype_of<Index>(), Device());
    for_rows([&, out = elements_of<Index>(counts)](const auto& next_rows) {
      ColumnTable<Index> table;
      while (const std::optional<Range> rows = next_rows()) {
        for (i64 row = rows->begin; row < rows->end; ++row) out[row] = count_row(row, table);
      }
    });
    return counts;
  }

  /// Writes the indices too, unless they are known.
  template <class T>
  void fill(const i64* starts, const CsrArrays& out, bool knows_indices) const {
    for_rows([&, all_columns = elements_of<Index>(out.indices),
              all_values = elements_of<T>(out.data)](const auto& next_rows) {
      ColumnTable<Index> table;
      RowRanker ranker;
      std::vector<T> sums;
      std::vector<Index> found;
      while (const std::optional<Range> rows = next_rows()) {
        for (i64 row = rows->begin; row < rows->end; ++row) {
          const i64 length = starts[row + 1] - starts[row];
          if (length == 0) continue;
          const auto probe = table.prepare(length, b_.columns);
          if (sums.size() <= probe.mask) sums.resize(probe.mask + 1);
          add_terms(row, probe, table.used.data(), sums.data());

          Index* columns = all_columns + starts[row];
          T* values = all_values + starts[row];
          if (knows_indices) {
            for (i64 i = 0; i < length; ++i)
              values[i] = std::exchange(sums[probe.find(columns[i])], T());
          } else {
            if (std::ssize(found) < length) found.resize(length);
            for (i64 i = 0; i < length; ++i) found[i] = probe.keys[table.used[i]];
            const i64* ranks = ranker.rank(found.data(), length);
            for (i64 i = 0; i < length; ++i) {
              columns[ranks[i]] = found[i];
              values[ranks[i]] = std::exchange(sums[table.used[i]], T());
            }
          }
          table.clear(length);
        }
      }
    });
  }

 private:
  using Probe = typename ColumnTable<Index>::Probe;

  /// Rows differ too much in cost to be shared out beforehand, so threads take about this many
  /// entries of `a` at a time.
  static constexpr i64 entries_at_once = 1024;
  /// How many entries of `a` ahead a row of `b` is prefetched.
  static constexpr i64 lead = 8;

  /// Runs `work(next_rows)` on each thread, where `next_rows()` gives ranges until there are none.
  template <class Work>
  void for_rows(const Work& work) const {
    const i64 rows = a_.rows();
    const i64 step = std::max<i64>(entries_at_once * rows / a_.entries(), 1);
    std::atomic<i64> taken = 0;
    const auto next_rows = [&]() -> std::optional<Range> {
      const i64 first = taken.fetch_add(step);
      return first < rows ? std::optional(Range{first, std::min(first + step, rows)})
                          : std::nullopt;
    };
    cpu::parallel_for(std::min<i64>(ceil_div(rows, step), cpu::thread_count()),
                      [&](i64 /*thread*/) { work(next_rows); });
  }

  Index count_row(i64 row, ColumnTable<Index>& table) const {
    const Factor<Index> a = left_;
    const Factor<Index> b = right_;
    const i64 end = a.starts[row + 1];
    i64 terms = 0;
    for (i64 entry = a.starts[row]; entry < end; ++entry) {
      __builtin_prefetch(b.starts + a.columns[std::min(entry + 2 * lead, last_entry_)]);
      __builtin_prefetch(b.columns + b.starts[a.columns[entry]]);
      terms += b.starts[a.columns[entry] + 1] - b.starts[a.columns[entry]];
    }
    if (end - a.starts[row] < 2) return static_cast<Index>(terms);

    const Probe probe = table.prepare(std::min(terms, b_.columns), b_.columns);
    u64* const first_used = table.used.data();
    u64* used = first_used;
    for (i64 entry = a.starts[row]; entry < end; ++entry) {
      const i64 stop = b.starts[a.columns[entry] + 1];
      for (i64 term = b.starts[a.columns[entry]]; term < stop; ++term)
        take_slot(probe, b.columns[term], used);
    }
    table.clear(used - first_used);
    return static_cast<Index>(used - first_used);
  }

  static u64 take_slot(const Probe& probe, Index column, u64*& used) {
    const u64 slot = probe.find(column);
    *used = slot;
    used += probe.keys[slot] < 0;
    probe.keys[slot] = column;
    return slot;
  }

  template <class T>
  [[gnu::noinline]] void add_terms(i64 row, const Probe probe, u64* used, T* sums) const {
    const Factor<Index> a = left_;
    const Factor<Index> b = right_;
    const T* a_values = reinterpret_cast<const T*>(a_values_);
    const T* b_values = reinterpret_cast<const T*>(b_values_);
    for (i64 entry = a.starts[row], end = a.starts[row + 1]; entry < end; ++entry) {
      __builtin_prefetch(b.starts + a.columns[std::min(entry + 2 * lead, last_entry_)]);
      const i64 upcoming = b.starts[a.columns[std::min(entry + lead, last_entry_)]];
      __builtin_prefetch(b.columns + upcoming);
      cpu::prefetch(cpu::address_of(b_values, upcoming), 2 * cpu::cache_line);
      const T factor = a_values[entry];
      const i64 stop = b.starts[a.columns[entry] + 1];
      for (i64 term = b.starts[a.columns[entry]]; term < stop; ++term)
        sums[take_slot(probe, b.columns[term], used)] += times(factor, b_values[term]);
    }
  }

  const CsrArrays& a_;
  const CsrArrays& b_;
  Factor<Index> left_{a_};
  Factor<Index> right_{b_};
  const std::byte* a_values_ = bytes_of(a_.data);
  const std::byte* b_values_ = bytes_of(b_.data);
  i64 last_entry_ = a_.entries() - 1;
};

void fill_product(const CsrArrays& a, const CsrArrays& b, const Array& indptr, const CsrArrays& out,
                  bool knows_indices) {
  visit_indices(a.indices, [&]<class Index>(const Index*) {
    visit_working_type(out.data.dtype(), [&]<class T>(T) {
      RowProducts<Index>(a, b).template fill<T>(elements_of<i64>(indptr), out, knows_indices);
    });
  });
}

}  // namespace

CsrArrays sparse_product_on_cpu(const CsrArrays& a, const CsrArrays& b) {
  const Array indptr = primitives::offsets_from_counts(visit_indices(
      a.indices, [&]<class Index>(const Index*) { return RowProducts<Index>(a, b).count(); }));
  CsrArrays out = allocate_result("matmul", indptr, b.columns, b.indices.dtype(), b.data.dtype());
  fill_product(a, b, indptr, out, false);
  return out;
}

void product_values_on_cpu(const CsrArrays& a, const CsrArrays& b, const CsrArrays& out) {
  fill_product(a, b, out.indptr, out, true);
}

}  // namespace sennit::sparse

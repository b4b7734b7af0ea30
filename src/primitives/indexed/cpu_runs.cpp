// Segmented reductions on the CPU.
#include <algorithm>
#include <cstring>
#include <vector>

#include "cpu/addresses.hpp"
#include "cpu/convert.hpp"
#include "cpu/host.hpp"
#include "cpu/threads.hpp"
#include "primitives/indexed/reduction.hpp"
#include "primitives/indexed/runs.hpp"

namespace sennit::primitives {
namespace {

/// A contiguous vector of int32 or int64. The branch on its type is always predicted.
class Integers {
 public:
  explicit Integers(const Array& array)
      : first_(bytes_of(array)), wide_(size_of(array.dtype()) == 8) {}

  i64 operator[](i64 i) const {
    return wide_ ? reinterpret_cast<const i64*>(first_)[i]
                 : reinterpret_cast<const i32*>(first_)[i];
  }

  /// Calls `visit` with a typed pointer to the integers.
  template <class Visitor>
  void visit(const Visitor& visit) const {
    wide_ ? visit(reinterpret_cast<const i64*>(first_))
          : visit(reinterpret_cast<const i32*>(first_));
  }

 private:
  const std::byte* first_;
  bool wide_;
};

/// The axis is cut into pieces of a fixed length, which run in parallel. A piece reduces the
/// segments that start in it, as far as its own end. Its share of a segment that started earlier is
/// set aside, and added in afterwards.
template <class T, class Combine>
class SegmentReducer {
 public:
  SegmentReducer(const Runs& runs, const Array& out, const Scalar& empty_result)
      : values_(reinterpret_cast<const T*>(bytes_of(runs.values))),
        out_(reinterpret_cast<T*>(bytes_of(out))),
        offsets_(runs.keys),
        outer_(out.shape(0)),
        segments_(out.shape(1)),
        inner_(out.shape(2)),
        stored_length_(runs.values.shape(1)),
        length_(runs.order ? runs.order->size() : stored_length_),
        piece_length_(
            std::max(least_piece_length, cpu::limits().task_bytes / inner_ / i64{sizeof(T)})),
        pieces_(ceil_div(length_, piece_length_)) {
    if (runs.order) order_.emplace(*runs.order);
    std::memcpy(static_cast<void*>(&empty_result_),
                cpu::to_element("reduce_segments", empty_result, out.dtype()).data(), sizeof(T));
  }

  void run() {
    if (pieces_ > 1) set_aside_.resize(outer_ * pieces_ * inner_);
    const i64 bytes = outer_ * (length_ + segments_) * inner_ * i64{sizeof(T)};
    cpu::parallel_ranges(outer_ * pieces_, bytes, [&](Range tasks) {
      for (i64 task = tasks.begin; task < tasks.end; ++task)
        reduce_piece(task / pieces_, task % pieces_);
    });
    const cpu::ExactFloats exact;
    for (i64 piece = 1; piece < pieces_; ++piece) {
      const i64 first = first_segment(piece);
      if (!has_earlier_segment(piece, first)) continue;
      for (i64 line = 0; line < outer_; ++line) {
        combine_row(out_ + (line * segments_ + first - 1) * inner_,
                    &set_aside_[(line * pieces_ + piece) * inner_]);
      }
    }
  }

 private:
  /// With pieces this long, the partial results that are set aside are at most a sixteenth of the
  /// values.
  static constexpr i64 least_piece_length = 16;

  i64 first_segment(i64 piece) const {
    if (piece == pieces_) return segments_;
    i64 low = 0;
    for (i64 high = segments_; low < high;) {
      const i64 middle = (low + high) / 2;
      if (offsets_[middle] < piece * piece_length_) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  bool has_earlier_segment(i64 piece, i64 first) const {
    return first > 0 && offsets_[first] > piece * piece_length_;
  }

  void combine_row(T* into, const T* row) const {
    for (i64 j = 0; j < inner_; ++j) into[j] = Combine()(into[j], row[j]);
  }

  void reduce_piece(i64 line, i64 piece) {
    const T* values = values_ + line * stored_length_ * inner_;
    const i64 begin = piece * piece_length_;
    const i64 end = std::min(begin + piece_length_, length_);
    const i64 first = first_segment(piece);
    const i64 last = first_segment(piece + 1);
    if (order_ && inner_ == 1)
      return reduce_gathered(values, {begin, end}, {first, last}, line, piece);
    if (has_earlier_segment(piece, first)) {
      reduce_range(values, {begin, std::min(offsets_[first], end)},
                   &set_aside_[(line * pieces_ + piece) * inner_]);
    }
    for (i64 segment = first; segment < last; ++segment) {
      reduce_range(values, {offsets_[segment], std::min(offsets_[segment + 1], end)},
                   out_ + (line * segments_ + segment) * inner_);
    }
  }

  /// Gathers a piece's values in a loop of its own, so that a mispredicted end of a segment does
  /// not hold back the loads after it.
  void reduce_gathered(const T* values, Range places, Range segments, i64 line, i64 piece) {
    constexpr i64 prefetch_distance = 256;
    thread_local std::vector<T> buffer;
    buffer.resize(piece_length_);
    T* const gathered = buffer.data();
    order_->visit([&](const auto* order) {
      for (i64 i = places.begin, last = length_ - 1; i < places.end; ++i) {
        cpu::prefetch_line(cpu::address_of(values, order[std::min(i + prefetch_distance, last)]));
        gathered[i - places.begin] = values[order[i]];
      }
    });
    offsets_.visit([&, empty_result = empty_result_](const auto* offsets) {
      const auto reduced = [&](i64 begin, i64 end) {
        const T* terms = gathered + (begin - places.begin);
        const i64 count = std::min(end, places.end) - begin;
        return count == 0 ? empty_result
                          : combine_all(count, Combine(), [=](i64 i) { return terms[i]; });
      };
      if (has_earlier_segment(piece, segments.begin))
        set_aside_[line * pieces_ + piece] = reduced(places.begin, offsets[segments.begin]);
      T* const out = out_ + line * segments_;
      for (i64 i = segments.begin; i < segments.end; ++i)
        out[i] = reduced(offsets[i], offsets[i + 1]);
    });
  }

  [[gnu::always_inline]] void reduce_range(const T* values, Range range, T* into) const {
    if (range.size() == 0) {
      std::fill_n(into, inner_, empty_result_);
    } else if (inner_ > 1) {
      reduce_rows(values, range, into);
    } else {
      *into = combine_all(range.size(), Combine(), [&](i64 i) { return values[range.begin + i]; });
    }
  }

  [[gnu::noinline]] void reduce_rows(const T* values, Range range, T* into) const {
    const auto row = [&](i64 i) { return values + (order_ ? (*order_)[i] : i) * inner_; };
    std::copy_n(row(range.begin), inner_, into);
    for (i64 i = range.begin + 1; i < range.end; ++i) combine_row(into, row(i));
  }

  const T* values_;
  T* out_;
  Integers offsets_;
  std::optional<Integers> order_;
  i64 outer_;
  i64 segments_;
  i64 inner_;
  i64 stored_length_;
  i64 length_;
  i64 piece_length_;
  i64 pieces_;
  T empty_result_;
  std::vector<T> set_aside_;
};

}  // namespace

void reduce_runs_on_cpu(const Runs& runs, const Array& out, Reduce reduce,
                        const Scalar& empty_result) {
  visit_reduction(out.dtype(), reduce, [&]<class T, class Combine>(T, Combine) {
    SegmentReducer<T, Combine>(runs, out, empty_result).run();
  });
}

}  // namespace sennit::primitives

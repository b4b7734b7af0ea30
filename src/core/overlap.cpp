// Two views overlap when a sum of strides, each taken a bounded number of times, hits a target.
// That is NP-hard in general. But in real arrays each stride tends to exceed the span of the
// smaller ones, which splits the search into small, independent parts.
#include "core/overlap.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "core/fail.hpp"
#include "core/storage.hpp"

namespace sennit {
namespace {

/// One term of the sum: `stride` times any number from 0 to `most`.
struct Term {
  i64 stride;
  i64 most;
};

class SumSearch {
 public:
  void add(i64 stride, i64 most) {
    stride = std::abs(stride);
    if (stride == 0 || most == 0) return;
    const auto place = std::ranges::lower_bound(terms_, stride, std::greater(), &Term::stride);
    if (place != terms_.end() && place->stride == stride) {
      place->most += most;
    } else {
      terms_.insert(place, {stride, most});
    }
  }

  /// Whether some sum lies in [low, high].
  bool may_reach(i64 low, i64 high) { return search(terms_, low, high); }

 private:
  /// The values that the first `count` terms could contribute: `first, first + step, ... last`.
  struct Split {
    std::size_t count = 0;
    i64 first = 0;
    i64 last = std::numeric_limits<i64>::max();
    i64 step = 1;
    i64 choices() const { return (last - first) / step; }
  };

  bool search(std::span<const Term> terms, i64 low, i64 high) {
    if (--steps_left_ < 0) return true;
    if (terms.empty()) return low <= 0 && high >= 0;
    if (high < 0) return false;
    i64 rest = 0;
    for (const Term& term : terms) rest += term.stride * term.most;
    Split best;
    i64 reach = 0;
    i64 step = 0;
    for (std::size_t count = 1; count <= terms.size(); ++count) {
      const Term& term = terms[count - 1];
      step = std::gcd(step, term.stride);
      reach += term.stride * term.most;
      rest -= term.stride * term.most;
      const Split split{count, round_up(std::max<i64>(low - rest, 0), step), std::min(high, reach),
                        step};
      if (split.first > split.last) return false;
      if (count < terms.size() && split.choices() < best.choices()) best = split;
    }
    if (terms.size() == 1) return true;
    for (i64 part = best.first; part <= best.last; part += best.step) {
      if (search(terms.subspan(best.count), low - part, high - part) &&
          search(terms.first(best.count), part, part)) {
        return true;
      }
    }
    return false;
  }

  std::vector<Term> terms_;
  int steps_left_ = 20'000;
};

Range address_span(const Array& array) {
  Placement placement = placement_of(array);
  placement.offset = address_of(array);
  return byte_span(array.shape(), placement, size_of(array.dtype()));
}

bool strides_nest(const Array& array) {
  i64 span = 1;
  for (const i64 axis : reversed(memory_order(array.strides()))) {
    const i64 stride = std::abs(array.strides()[axis]);
    if (array.shape()[axis] > 1 && stride < span) return false;
    span += (array.shape()[axis] - 1) * stride;
  }
  return true;
}

// Two elements coincide if a step forward along one axis is undone by steps along the later ones.
bool may_overlap_itself(const Array& array) {
  if (array.is_contiguous() || strides_nest(array)) return false;
  for (int lead = 0; lead < array.ndim(); ++lead) {
    if (array.shape()[lead] == 1) continue;
    SumSearch search;
    search.add(array.strides()[lead], array.shape()[lead] - 2);
    i64 target = -std::abs(array.strides()[lead]);
    for (int axis = lead + 1; axis < array.ndim(); ++axis) {
      search.add(array.strides()[axis], 2 * (array.shape()[axis] - 1));
      target += std::abs(array.strides()[axis]) * (array.shape()[axis] - 1);
    }
    if (search.may_reach(target, target)) return true;
  }
  return false;
}

bool same_space(const Array& a, const Array& b) {
  return ArrayAccess::storage(a).space == ArrayAccess::storage(b).space;
}

}  // namespace

bool may_overlap(const Array& a, const Array& b) {
  if (!same_space(a, b) || a.size() == 0 || b.size() == 0) return false;
  const Range span_a = address_span(a);
  const Range span_b = address_span(b);
  if (span_a.end <= span_b.begin || span_b.end <= span_a.begin) return false;
  // Walk up from a's lowest byte and down from b's highest, and see whether the walks meet.
  SumSearch search;
  for (const Array* array : {&a, &b}) {
    for (int axis = 0; axis < array->ndim(); ++axis) {
      search.add(array->strides()[axis] * size_of(array->dtype()), array->shape()[axis] - 1);
    }
  }
  const i64 distance = span_b.end - 1 - span_a.begin;
  return search.may_reach(distance - (size_of(a.dtype()) + size_of(b.dtype()) - 2), distance);
}

OverlapIndex::Entry OverlapIndex::entry_for(const Array& array, std::size_t position) {
  const auto space = reinterpret_cast<std::uintptr_t>(ArrayAccess::storage(array).space);
  const Range span = address_span(array);
  return {{space, span.begin}, {space, span.end}, position};
}

OverlapIndex::OverlapIndex(std::span<const Array> arrays) : arrays_(arrays) {
  entries_.reserve(arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].size() > 0) entries_.push_back(entry_for(arrays[i], i));
  }
  std::ranges::sort(entries_, {}, &Entry::begin);
  for (std::size_t i = 1; i < entries_.size(); ++i)
    entries_[i].reach = std::max(entries_[i].reach, entries_[i - 1].reach);
}

void OverlapIndex::for_each_near(const Array& base, Range bytes,
                                 FunctionRef<void(std::size_t)> visit) const {
  if (bytes.size() == 0) return;
  const auto space = reinterpret_cast<std::uintptr_t>(ArrayAccess::storage(base).space);
  const Address begin{space, address_of(base) + bytes.begin};
  auto entry = std::ranges::lower_bound(entries_, Address{space, address_of(base) + bytes.end}, {},
                                        &Entry::begin);
  while (entry != entries_.begin() && (--entry)->reach > begin) visit(entry->position);
}

void OverlapIndex::for_each_overlap(const Array& view, FunctionRef<void(std::size_t)> visit) const {
  if (view.size() == 0) return;
  const Range span = address_span(view);
  for_each_near(view, {span.begin - address_of(view), span.end - address_of(view)},
                [&](std::size_t position) {
                  if (may_overlap(arrays_[position], view)) visit(position);
                });
}

bool same_elements(const Array& a, const Array& b) {
  if (address_of(a) != address_of(b) || !same_space(a, b) || a.shape() != b.shape()) return false;
  for (int axis = 0; axis < a.ndim(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return size_of(a.dtype()) == size_of(b.dtype());
}

void check_output(std::string_view operation, const Array& out) {
  if (out.read_only()) fail("{}: the output is read-only", operation);
  if (may_overlap_itself(out)) {
    fail("{}: the output overlaps itself (shape {}, strides {})", operation, to_string(out.shape()),
         to_string(out.strides()));
  }
}

}  // namespace sennit

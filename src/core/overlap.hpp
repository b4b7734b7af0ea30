// Whether views share memory.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/function_ref.hpp"
#include "core/layout.hpp"
#include "sennit/array.hpp"

namespace sennit {

/// Whether two views have a byte in common. The search is bounded, and says yes when it runs out.
/// Slices of one array are always decided.
bool may_overlap(const Array& a, const Array& b);

/// Some arrays in the order of their addresses, so that few of them need comparing with another.
class OverlapIndex {
 public:
  explicit OverlapIndex(std::span<const Array> arrays);

  /// Calls `visit` with the position of each array that may overlap `view`.
  void for_each_overlap(const Array& view, FunctionRef<void(std::size_t)> visit) const;

  /// The same for each that may have an address among these bytes from `base`'s first element.
  void for_each_near(const Array& base, Range bytes, FunctionRef<void(std::size_t)> visit) const;

 private:
  /// A memory space, and an address in it.
  using Address = std::pair<std::uintptr_t, std::int64_t>;
  struct Entry {
    Address begin;
    /// The furthest end of this array and of all those before it.
    Address reach;
    std::size_t position;
  };

  static Entry entry_for(const Array& array, std::size_t position);

  std::span<const Array> arrays_;
  std::vector<Entry> entries_;
};

/// Whether each element of `a` occupies exactly the bytes of the same element of `b`.
bool same_elements(const Array& a, const Array& b);

/// Refuses an output that is read-only or in which two elements share memory.
void check_output(std::string_view operation, const Array& out);

}  // namespace sennit

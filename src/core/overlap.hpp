// Whether views share memory.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/function_ref.hpp"
#include "core/layout.hpp"
#include "sennit/array.hpp"

namespace sennit {

/// Whether two views have a byte in common. The search is bounded, and returns true if it gives up.
/// For slices of one array the answer is always exact.
bool may_overlap(const Array& a, const Array& b);

/// Keeps some arrays sorted by address, so that a view needs comparing with only a few of them.
class OverlapIndex {
 public:
  explicit OverlapIndex(std::span<const Array> arrays);

  /// Calls `visit` with the position of each array that may overlap `view`.
  void for_each_overlap(const Array& view, FunctionRef<void(std::size_t)> visit) const;

  /// Calls `visit` for each array whose span may meet `bytes`, which count from `base`'s first
  /// element. It does no exact test.
  void for_each_near(const Array& base, Range bytes, FunctionRef<void(std::size_t)> visit) const;

 private:
  /// A memory space, and an address in it.
  using Address = std::pair<std::uintptr_t, std::int64_t>;
  struct Entry {
    Address begin;
    /// The highest end address among this array and all those sorted before it. A backward search
    /// can stop once this is below the range that it looks for.
    Address reach;
    std::size_t position;
  };

  static Entry entry_for(const Array& array, std::size_t position);

  std::span<const Array> arrays_;
  std::vector<Entry> entries_;
};

/// Whether each element of `a` occupies exactly the bytes of the same element of `b`.
bool same_elements(const Array& a, const Array& b);

/// Throws if the output is read-only, or two of its elements may share memory.
void check_output(std::string_view operation, const Array& out);

}  // namespace sennit

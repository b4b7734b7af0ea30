// Whether views share memory.
#pragma once

#include <string_view>

#include "sennit/array.hpp"

namespace sennit {

/// Whether two views have a byte in common. The search is bounded, and says yes when it runs out.
/// Slices of one array are always decided.
bool may_overlap(const Array& a, const Array& b);

/// Whether each element of `a` occupies exactly the bytes of the same element of `b`.
bool same_elements(const Array& a, const Array& b);

/// Refuses an output that is read-only or in which two elements share memory.
void check_output(std::string_view operation, const Array& out);

}  // namespace sennit

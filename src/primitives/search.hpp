// Binary search of a sorted vector.
#pragma once

#include "core/storage.hpp"

namespace sennit::primitives {

/// For each of `values`, how many elements of the ascending vector `sorted` come before it, as
/// int64. With `after_equals`, those that equal it count too. Both have one real type and device.
Array search_sorted(const Array& sorted, const Array& values, bool after_equals);

}  // namespace sennit::primitives

// NumPy's arrays, read from their own fields. The buffer protocol takes longer than a small call's
// whole work.
#pragma once

#include "arguments.hpp"

namespace sennit::python {

/// Whether it is a `numpy.ndarray` itself, of a version whose fields are known.
bool is_numpy_array(nb::handle object);

/// A view that does not keep the memory alive, so nothing made from it may outlive the call.
/// Returns nothing unless the object is a plain `numpy.ndarray` that can be used in place.
std::optional<Array> borrow_from_numpy(nb::handle object);

}  // namespace sennit::python

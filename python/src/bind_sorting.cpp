// Sorting, searching, sets and cumulative functions.
#include "bindings.hpp"

namespace sennit::python {

void bind_sorting(nb::module_& /*module*/) {}

}  // namespace sennit::python

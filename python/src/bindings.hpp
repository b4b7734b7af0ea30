// The parts of the module.
#pragma once

#include "call.hpp"

namespace sennit::python {

void bind_devices(nb::module_& module);
void bind_array(nb::module_& module);
void bind_creation(nb::module_& module);
void bind_copy(nb::module_& module);
void bind_sparse(nb::module_& module);

}  // namespace sennit::python

// Exporting Sennit's arrays to other libraries, without copying them where possible.
#pragma once

#include "arguments.hpp"

namespace sennit::python {

/// The type slots that implement the buffer protocol.
extern const PyType_Slot array_slots[];

/// Adds DLPack and the CUDA Array Interface.
void bind_export(nb::class_<Array>& array);

}  // namespace sennit::python

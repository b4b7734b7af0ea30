// Other libraries' arrays as Sennit's, in place.
#pragma once

#include "arguments.hpp"

namespace sennit::python {

/// What to do with data that cannot be shared.
enum class Use : u8 { input, shared_input, output };

Array to_array(nb::handle object, Use use = Use::input);

/// The current stream of the library that owns an array's memory, if it has such a thing.
std::optional<Stream> library_stream(const Array& array);

/// Tells PyTorch, if the memory is its, that the array was written.
void note_write(const Array& array);

/// The private functions with which _foreign.py imports what has no fast path.
void bind_import(nb::module_& module);

}  // namespace sennit::python

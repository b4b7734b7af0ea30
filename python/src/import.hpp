// Importing other libraries' arrays, without copying them where possible.
#pragma once

#include "arguments.hpp"

namespace sennit::python {

/// How an array will be used. If its memory cannot be shared, only an `input` may be copied.
enum class Use : u8 { input, shared_input, output };

Array to_array(nb::handle object, Use use = Use::input);

/// The current stream of the library that owns an array's memory, if it has such a thing.
std::optional<Stream> library_stream(const Array& array);

/// Tells PyTorch that the array was written, if the memory is a tensor's.
void note_write(const Array& array);

/// Adds the private functions with which _foreign.py imports objects that have no fast path.
void bind_import(nb::module_& module);

}  // namespace sennit::python

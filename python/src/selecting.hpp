// What the bindings of indexing, selection and products share.
#pragma once

#include "operands.hpp"

namespace sennit::python {

/// Refuses an operation that has no place in a fused function's graph.
inline void refuse_tracing(std::string_view operation,
                           std::string_view reason = "the size of its result depends on the data") {
  if (!is_tracing()) return;
  fail<TypeError>("{} cannot be traced inside a fused function, since {}; do it outside", operation,
                  reason);
}

/// Converts an operand to an array. Lists, numbers and other libraries' host arrays are sent to the
/// device. A list is read as `type`, if that is given.
inline Array beside(Call& call, const Device& device, nb::handle given,
                    nb::handle type = nb::none()) {
  Array array = call.input(is_list(given) ? helper("_foreign", "from_literal")(given, type)
                                          : nb::borrow(given));
  if (array.device() == device || array.device() != Device() || nb::isinstance<Array>(given))
    return array;
  return call.run([&] { return array.to(device); });
}

inline Array beside(Call& call, const Array& x, nb::handle given, nb::handle type = nb::none()) {
  return beside(call, x.device(), given, type);
}

/// Converts the key between square brackets, with its arrays on the device.
std::vector<Subscript> to_key(Call& call, const Device& device, nb::handle key);

/// Whether the object is a sparse matrix of Sennit, SciPy, CuPy or PyTorch.
bool is_sparse_matrix(nb::handle object);
/// Converts to a SparseMatrix. Another library's host matrix goes to the device, if one is given.
SparseMatrix to_matrix(nb::handle object, const std::optional<Device>& device = std::nullopt);
/// Converts several matrices. Other libraries' go to the device of the first Sennit matrix, and
/// None gives an empty optional.
std::vector<std::optional<SparseMatrix>> matrices_together(Call& call,
                                                           const std::vector<nb::handle>& given);

}  // namespace sennit::python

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

/// An operand as an array. Lists, numbers and other libraries' host arrays are sent to the device.
/// A list is read as `type`, if that is given.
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

/// What is between square brackets, with its arrays on the device.
std::vector<Subscript> to_key(Call& call, const Device& device, nb::handle key);

/// Whether it is Sennit's, SciPy's, CuPy's or PyTorch's.
bool is_sparse_matrix(nb::handle object);
/// Another library's matrix on the host is sent to the device, if one is given.
SparseMatrix to_matrix(nb::handle object, const std::optional<Device>& device = std::nullopt);
/// Other libraries' matrices go to the device of the first of Sennit's. None gives no matrix.
std::vector<std::optional<SparseMatrix>> matrices_together(Call& call,
                                                           const std::vector<nb::handle>& given);

}  // namespace sennit::python

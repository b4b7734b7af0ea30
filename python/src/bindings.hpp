// The parts of the module.
#pragma once

#include "operands.hpp"

namespace sennit::python {

void bind_devices(nb::module_& module);
void bind_array(nb::module_& module);
void bind_maths(nb::module_& module, nb::class_<Array>& array, nb::class_<Traced>& traced);
void bind_fusion(nb::module_& module, nb::class_<Traced>& traced);
void bind_reductions(nb::module_& module);
void bind_indexing(nb::class_<Array>& array, nb::class_<Traced>& traced);
void bind_products(nb::module_& module, nb::class_<Array>& array);
void bind_selection(nb::module_& module);
void bind_sorting(nb::module_& module);
void bind_creation(nb::module_& module);
void bind_copy(nb::module_& module);
void bind_manipulation(nb::module_& module);
void bind_random(nb::module_& module);
void bind_types(nb::module_& module);
void bind_solve(nb::module_& module);
void bind_sparse(nb::module_& module);
void bind_matrix_products(nb::class_<SparseMatrix>& matrix);
void bind_sparse_algebra(nb::module_& module, nb::class_<SparseMatrix>& matrix);
void bind_distributed(nb::module_& module);
void bind_files(nb::module_& module);

}  // namespace sennit::python

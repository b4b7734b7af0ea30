// Checking a caller's structure for the device that is to hold it. The checks wait for a GPU.
#pragma once

#include "sennit/sparse.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse {

inline constexpr i64 max_dimension = i64{1} << 48;

void check_matrix_shape(std::string_view operation, const Dims& shape);
void check_same_device(std::string_view operation, const Device& first, const Device& second);

/// Checks the arrays, and returns them with plain int32 or int64 indices. Those are on `device`, or
/// are still on the CPU if they were given there.
Csr validated(const Csr& arrays, const Dims& shape, const Device& device);
/// Checks the arrays, and returns them with each vector of indices on `device`, in the `index_type`
/// of its axis's length.
Coo validated(const Coo& arrays, const Dims& shape, const Device& device);

}  // namespace sennit::sparse

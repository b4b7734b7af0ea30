// Checking a caller's structure for the device that is to hold it. The checks wait for a GPU.
#pragma once

#include "sennit/sparse.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse {

inline constexpr i64 max_dimension = i64{1} << 48;

void check_matrix_shape(std::string_view operation, const Dims& shape);
void check_same_device(std::string_view operation, const Device& first, const Device& second);

/// The same arrays, with the indices as plain int32 or int64, on `device` or still on the CPU.
Csr validated(const Csr& arrays, const Dims& shape, const Device& device);
/// The same, with each vector of indices on `device`, in the `index_type` of its axis's length.
Coo validated(const Coo& arrays, const Dims& shape, const Device& device);

}  // namespace sennit::sparse

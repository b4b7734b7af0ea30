// Data for the benchmark and the demonstration. It is made on the CPU, the same on every run.
#pragma once

#include "core/integers.hpp"
#include "sennit/sennit.hpp"

namespace sennit::cli {

/// An array of random whole numbers from 0 to 255.
Array random_array(const Dims& shape, DType type);

/// The five-point Laplacian on a square grid.
SparseMatrix grid_laplacian(i64 side);

/// A square matrix with random columns near the diagonal, whose row lengths follow a power law.
SparseMatrix uneven_matrix(i64 entries);

/// The matrix itself, or in single precision if the device has no float64.
SparseMatrix in_precision_of(const Device& device, const SparseMatrix& a);

/// The bytes that a product must move: CSR with 32-bit indices, `x` and the result, once each.
i64 product_bytes(const SparseMatrix& a, i64 columns = 1);

}  // namespace sennit::cli

// The CPU's BLAS, opened at run time.
#pragma once

#include <filesystem>

#include "core/gemm.hpp"

namespace sennit::dense {

/// Prefers the BLAS of the NumPy package in this folder to the system's, so that a process has one
/// pool of BLAS threads. Call before the first product.
void use_blas_of_numpy(const std::filesystem::path& package);

/// Whether a CBLAS is installed. The first call opens it.
bool has_cblas();

/// Runs a product of float32, float64 or a complex type.
void run_in_cblas(const Gemm& gemm);

}  // namespace sennit::dense

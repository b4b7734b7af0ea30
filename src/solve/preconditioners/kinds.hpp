// The preconditioners that are made from a matrix, and what their set-ups share.
#pragma once

#include "solve/preconditioners/preconditioner.hpp"
#include "sparse/construct.hpp"

namespace sennit::solving {

std::unique_ptr<Preconditioner> make_jacobi(MatrixOperator& a, Symmetry symmetry);
std::unique_ptr<Preconditioner> make_block_jacobi(MatrixOperator& a, const BlockJacobi& options);
std::unique_ptr<Preconditioner> make_chebyshev(MatrixOperator& a, const Chebyshev& options);
std::unique_ptr<Preconditioner> make_ilu(MatrixOperator& a, Symmetry symmetry);
std::unique_ptr<Preconditioner> make_multigrid(MatrixOperator& a, const Multigrid& options,
                                               Symmetry symmetry);

/// The reciprocals of the diagonal, as a column. Throws if the diagonal has a zero.
Array inverse_diagonal(const SplitMatrix& a);

/// The matrix as the kernels in sparse/rowwise take it: canonical, with 32-bit indices and values
/// in their working type. Throws if it has too many entries for them.
sparse::Plain rowwise_form(std::string_view preconditioner, const SparseMatrix& a);
void check_rowwise_size(std::string_view preconditioner, const sparse::Structure& a);
/// The same structure with 32-bit indices. Throws if it is too large for the row kernels.
sparse::Structure narrowed(std::string_view preconditioner, const sparse::Structure& a);

/// Whether a product takes so long on a GPU that waiting for it costs little.
inline bool keeps_gpu_busy(const SparseMatrix& a) { return a.nnz() > 500'000; }

}  // namespace sennit::solving

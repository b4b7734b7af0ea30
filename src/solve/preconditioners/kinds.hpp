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

/// One over the diagonal, as a column. A zero there is refused.
Array inverse_diagonal(const SplitMatrix& a);

/// The matrix as the row kernels take it. One with too many entries for them is refused.
sparse::Plain rowwise_form(std::string_view preconditioner, const SparseMatrix& a);
void check_rowwise_size(std::string_view preconditioner, const sparse::Structure& a);
/// The same arrays with 32-bit indices, which must hold them.
sparse::Structure narrowed(std::string_view preconditioner, const sparse::Structure& a);

/// Whether a product takes so long on a GPU that waiting for it costs little.
inline bool keeps_gpu_busy(const SparseMatrix& a) { return a.nnz() > 500'000; }

}  // namespace sennit::solving

// The eliminations that preconditioners are made of.
#pragma once

#include "sparse/structure.hpp"

namespace sennit::sparse {

struct InverseBlocks {
  /// The inverses, as a view in the shape of the blocks.
  Array inverses;
  /// Each row's pivot, or 0 if it was replaced.
  Array pivots;
};

/// Inverts the square blocks of a (count, size, size) array. A pivot that is no greater than its
/// row's element of `floors` is replaced by 1. Blocks that are said to be positive definite keep
/// their symmetry.
InverseBlocks invert_blocks(const Array& blocks, const Array& floors, bool are_definite);

/// Computes ILU(0) exactly, on the CPU only. The values have the matrix's pattern, with U on and
/// above the diagonal, and L below it without its ones. `diagonals` says where each row's diagonal
/// entry is stored.
Array factor_in_order(const CsrArrays& a, const Array& diagonals);

/// Improves an estimate of those values by one fixed-point sweep.
Array improve_factors(const CsrArrays& a, const Array& diagonals, const Array& estimate);

enum class Triangle : u8 { lower, upper };

/// Solves `(I + strict) y = x` on the CPU only. `x` is a contiguous matrix, which `y` overwrites.
void substitute(const CsrArrays& strict, Triangle triangle, const Array& x);

}  // namespace sennit::sparse

// The eliminations that preconditioners are made of.
#pragma once

#include "sparse/structure.hpp"

namespace sennit::sparse {

struct InverseBlocks {
  /// A view in the shape of the blocks.
  Array inverses;
  /// Each row's pivot, or 0 if it was replaced.
  Array pivots;
};

/// Inverts the square blocks of a (count, size, size) array. A pivot that is no greater than its
/// row's element of `floors` is replaced by 1. Blocks that are said to be positive definite keep
/// their symmetry.
InverseBlocks invert_blocks(const Array& blocks, const Array& floors, bool are_definite);

/// The values of ILU(0), in the matrix's places: L below the diagonal without its ones, and U.
/// `diagonals` says where each row's diagonal entry is stored. Only for the CPU.
Array factor_in_order(const CsrArrays& a, const Array& diagonals);

/// One fixed-point sweep from an estimate of those values toward them.
Array improve_factors(const CsrArrays& a, const Array& diagonals, const Array& estimate);

enum class Triangle : u8 { lower, upper };

/// Solves `(I + strict) y = x` in place, for a contiguous matrix `x`. Only for the CPU.
void substitute(const CsrArrays& strict, Triangle triangle, const Array& x);

}  // namespace sennit::sparse

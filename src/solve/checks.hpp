// The checks that the solvers' entry points share.
#pragma once

#include <string_view>

#include "sennit/solve.hpp"
#include "solve/operator.hpp"

namespace sennit::solving {

void check_square(std::string_view operation, const Dims& shape);
/// Also refuses one whose columns are not shared out as its rows are.
void check_square(std::string_view operation, const distributed::Matrix& a);
void check_limits(std::string_view operation, std::optional<double> rtol,
                  std::optional<i64> maxiter);

/// The space of a right-hand side, in a type that also holds the matrix's values, if there is one.
Space space_of(std::string_view operation, const Array& b, const SplitMatrix* a);

/// What all the ranks must give alike, in words, for `check_same`.
std::string describe_limits(std::optional<double> rtol, std::optional<i64> maxiter);
std::string describe_columns(const Space& space, bool has_guess);

/// Refuses an array that is not in this shape on the space's device.
void check_vector(std::string_view operation, std::string_view name, const Array& vector,
                  const Dims& shape, const Space& space);

/// A vector as a matrix of one column.
inline Array as_columns(const Array& x) { return x.ndim() == 1 ? expand_dims(x, 1) : x; }

}  // namespace sennit::solving

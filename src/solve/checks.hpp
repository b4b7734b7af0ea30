// The checks that the solvers' entry points share.
#pragma once

#include <string_view>

#include "sennit/solve.hpp"
#include "solve/operator.hpp"

namespace sennit::solving {

void check_square(std::string_view operation, const Dims& shape);
/// Also refuses a matrix whose columns are not divided among the ranks as its rows are.
void check_square(std::string_view operation, const distributed::Matrix& a);
void check_limits(std::string_view operation, std::optional<double> rtol,
                  std::optional<i64> maxiter);

/// Checks a right-hand side and returns its space. If `a` is not null, the space's type holds the
/// matrix's values too.
Space space_of(std::string_view operation, const Array& b, const SplitMatrix* a);

/// These describe settings that must be equal on all ranks, as text for `check_same` to compare.
std::string describe_limits(std::optional<double> rtol, std::optional<i64> maxiter);
std::string describe_columns(const Space& space, bool has_guess);

/// Refuses an array that is not in this shape on the space's device.
void check_vector(std::string_view operation, std::string_view name, const Array& vector,
                  const Dims& shape, const Space& space);

/// Views a vector as a matrix of one column. A matrix is returned as it is.
inline Array as_columns(const Array& x) { return x.ndim() == 1 ? expand_dims(x, 1) : x; }

}  // namespace sennit::solving

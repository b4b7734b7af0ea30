#include "solve/checks.hpp"

#include "core/fail.hpp"
#include "sparse/product.hpp"

namespace sennit::solving {

void check_square(std::string_view operation, const Dims& shape) {
  if (shape[0] == shape[1]) return;
  fail("{}: the matrix has shape {}, and must be square{}", operation, to_string(shape),
       operation == "solve" ? "; for least squares, use lstsq" : "");
}

void check_square(std::string_view operation, const distributed::Matrix& a) {
  check_square(operation, a.shape());
  if (a.row_range() != a.column_range())
    fail("{}: the matrix's columns must be shared out as its rows are; leave out csr's columns",
         operation);
}

std::string describe_limits(std::optional<double> rtol, std::optional<i64> maxiter) {
  return fmt::format("rtol {} and maxiter {}", rtol ? fmt::to_string(*rtol) : "unset",
                     maxiter ? fmt::to_string(*maxiter) : "unset");
}

std::string describe_columns(const Space& space, bool has_guess) {
  return fmt::format("{} columns of {}{}", space.columns, to_string(space.type),
                     has_guess ? " from a first guess" : "");
}

void check_limits(std::string_view operation, std::optional<double> rtol,
                  std::optional<i64> maxiter) {
  if (!(rtol.value_or(0) >= 0)) fail("{}: rtol must be zero or more, not {}", operation, *rtol);
  if (maxiter.value_or(0) < 0) fail("{}: maxiter cannot be {}", operation, *maxiter);
}

Space space_of(std::string_view operation, const Array& b, const SplitMatrix* a) {
  if (b.ndim() != 1 && b.ndim() != 2) {
    fail(
        "{}: b must be a vector, or a matrix with a right-hand side in each column, not of shape "
        "{}",
        operation, to_string(b.shape()));
  }
  DType type = is_floating(b.dtype()) || a != nullptr ? b.dtype() : DType::float64;
  if (a != nullptr) {
    if (b.shape(0) != a->rows()) {
      fail("{}: the matrix has {} rows{}, but b has {} {}", operation, a->rows(),
           a->ranks() ? " on this rank" : "", b.shape(0), b.ndim() == 1 ? "elements" : "rows");
    }
    if (b.device() != a->device()) {
      fail("{}: the matrix is on {}, but b is on {}", operation, to_string(a->device()),
           to_string(b.device()));
    }
    type = result_type(type, a->dtype());
  }
  return {b.shape(0), b.ndim() == 1 ? 1 : b.shape(1), sparse::working_type(type), b.device(),
          a != nullptr ? a->ranks() : nullptr};
}

void check_vector(std::string_view operation, std::string_view name, const Array& vector,
                  const Dims& shape, const Space& space) {
  if (vector.shape() != shape) {
    fail("{}: the solution has shape {}, but {} has {}", operation, to_string(shape), name,
         to_string(vector.shape()));
  }
  if (vector.device() != space.device) {
    fail("{}: the solve is on {}, but {} is on {}", operation, to_string(space.device), name,
         to_string(vector.device()));
  }
}

}  // namespace sennit::solving

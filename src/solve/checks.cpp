#include "solve/checks.hpp"

#include "core/fail.hpp"
#include "sparse/product.hpp"

namespace sennit::solving {

void check_square(std::string_view operation, const SparseMatrix& a) {
  if (a.shape(0) == a.shape(1)) return;
  fail("{}: the matrix has shape {}, and must be square{}", operation, to_string(a.shape()),
       operation == "solve" ? "; for least squares, use lstsq" : "");
}

void check_limits(std::string_view operation, std::optional<double> rtol,
                  std::optional<i64> maxiter) {
  if (!(rtol.value_or(0) >= 0)) fail("{}: rtol must be zero or more, not {}", operation, *rtol);
  if (maxiter.value_or(0) < 0) fail("{}: maxiter cannot be {}", operation, *maxiter);
}

Space space_of(std::string_view operation, const Array& b, const SparseMatrix* a) {
  if (b.ndim() != 1 && b.ndim() != 2) {
    fail(
        "{}: b must be a vector, or a matrix with a right-hand side in each column, not of shape "
        "{}",
        operation, to_string(b.shape()));
  }
  DType type = is_floating(b.dtype()) || a != nullptr ? b.dtype() : DType::float64;
  if (a != nullptr) {
    if (b.shape(0) != a->shape(0)) {
      fail("{}: the matrix has {} rows, but b has {} {}", operation, a->shape(0), b.shape(0),
           b.ndim() == 1 ? "elements" : "rows");
    }
    if (b.device() != a->device()) {
      fail("{}: the matrix is on {}, but b is on {}", operation, to_string(a->device()),
           to_string(b.device()));
    }
    type = result_type(type, a->dtype());
  }
  return {b.shape(0), b.ndim() == 1 ? 1 : b.shape(1), sparse::working_type(type), b.device()};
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

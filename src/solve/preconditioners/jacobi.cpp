// Jacobi's preconditioner, which divides by the diagonal.
#include "core/fail.hpp"
#include "solve/preconditioners/kinds.hpp"

namespace sennit::solving {
namespace {

/// Whether to keep the scales in float32. They precondition just as well, and that saves a
/// twentieth of CG's memory traffic.
bool gains_from_rounding(const Array& scales) {
  constexpr i64 least_rows = 1 << 20;
  if (on_cpu(scales) || scales.dtype() != DType::float64 || scales.size() < least_rows)
    return false;
  return all((abs(scales) > 1e-30) & (abs(scales) < 1e30)).item<bool>();
}

class JacobiPreconditioner final : public Preconditioner {
 public:
  JacobiPreconditioner(MatrixOperator& a, Symmetry symmetry) : a_(a), symmetry_(symmetry) {}

  void set_up() override {
    scales_ = inverse_diagonal(a_.matrix());
    if (symmetry_ == Symmetry::made_definite) scales_ = abs(scales_);
    if (gains_from_rounding(scales_)) scales_ = astype(scales_, DType::float32);
  }

  Expr result(const Expr& r) const override { return r * scales_; }
  bool is_elementwise() const override { return true; }
  std::string describe() const override { return "jacobi"; }

 private:
  MatrixOperator& a_;
  Symmetry symmetry_;
  Array scales_;
};

}  // namespace

Array inverse_diagonal(const SplitMatrix& a) {
  const Array diagonal = sparse::as_plain(a.block().diagonal(), sparse::working_type(a.dtype()));
  if (any(diagonal == 0).item<bool>()) {
    fail(
        "solve: the diagonal is zero in row {}, and this preconditioner divides by it; use "
        "block_jacobi or none, or ilu, or reorder the rows",
        a.first_column() + argmax(diagonal == 0).item<i64>());
  }
  return 1 / expand_dims(diagonal, 1);
}

std::unique_ptr<Preconditioner> make_jacobi(MatrixOperator& a, Symmetry symmetry) {
  return std::make_unique<JacobiPreconditioner>(a, symmetry);
}

}  // namespace sennit::solving

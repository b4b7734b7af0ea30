// The Chebyshev preconditioner: Chebyshev iteration from a zero guess, for eigenvalues of the
// Jacobi-scaled matrix in [bound / 30, bound]. The polynomial is positive below that range too, so
// CG can use it.
#include "core/fail.hpp"
#include "solve/preconditioners/kinds.hpp"

namespace sennit::solving {
namespace {

class ChebyshevPreconditioner final : public Preconditioner {
 public:
  ChebyshevPreconditioner(MatrixOperator& a, int degree) : a_(a), degree_(degree) {
    if (degree < 1 || degree > 1000) fail("solve: degree must be from 1 to 1000, not {}", degree);
  }

  // Bounds the eigenvalues by Gershgorin's theorem. Scaling by rows and scaling symmetrically give
  // the same eigenvalues, so the lesser of their two bounds is used.
  void set_up() override {
    scales_ = inverse_diagonal(a_.matrix());
    const auto [pattern, values] = sparse::plain_form(a_.matrix().all_entries());
    const SparseMatrix sizes = sparse::make_matrix({pattern, abs(values)});
    const Array roots = sqrt(abs(scales_));
    const Array of_columns = with_ghosts(a_.matrix().ghosts(), roots);
    const Expr by_rows = matmul(sizes, ones_like(of_columns)) * square(roots);
    const Array both = concat({by_rows, matmul(sizes, of_columns) * roots}, {.axis = 1});
    bound_ = min(greatest_size(a_.matrix().ranks(), both)).item<double>();
  }

  void adapt(const Space& space) override {
    Preconditioner::adapt(space);
    z_ = space.vector();
    product_ = space.vector();
    const Array direction = space.vector();
    const Expr r = Step::argument(0, z_);
    const double centre = bound_ * 31 / 60;
    const double radius = bound_ * 29 / 60;
    const Expr first = r * scales_ / centre;
    terms_.clear();
    terms_.emplace_back(space, std::vector<Assignment>{{z_, first}, {direction, first}});
    for (double rho = radius / centre; std::ssize(terms_) <= degree_;) {
      const double last_rho = std::exchange(rho, 1 / (2 * centre / radius - rho));
      const Expr step = rho * last_rho * direction + 2 * rho / radius * ((r - product_) * scales_);
      terms_.emplace_back(space, std::vector<Assignment>{{z_, z_ + step}, {direction, step}});
    }
  }

  void prepare(const Array& r) override {
    terms_[0]({r});
    for (Step& term : std::span(terms_).subspan(1)) {
      a_.apply(z_, product_);
      term({r});
    }
  }

  Expr result(const Expr& /*r*/) const override { return z_; }
  bool is_costly() const override { return keeps_gpu_busy(a_.block()); }
  std::string describe() const override { return fmt::format("chebyshev, of degree {}", degree_); }

 private:
  MatrixOperator& a_;
  int degree_;
  Array scales_;
  /// This is an upper bound on the eigenvalues of the Jacobi-scaled matrix.
  double bound_ = 0;
  Array z_;
  Array product_;
  std::vector<Step> terms_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_chebyshev(MatrixOperator& a, const Chebyshev& options) {
  return std::make_unique<ChebyshevPreconditioner>(a, options.degree);
}

}  // namespace sennit::solving

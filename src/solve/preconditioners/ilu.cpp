// ILU(0), as L D U with unit triangles, of the matrix scaled so that its diagonal is about 1 in
// magnitude. The CPU factors and solves exactly, row after row. A GPU makes fixed-point sweeps for
// both, after Chow and Patel. Across ranks, each rank factors its own diagonal block.
#include "primitives/compaction.hpp"
#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "primitives/scatter.hpp"
#include "solve/preconditioners/kinds.hpp"
#include "sparse/rowwise/factorization.hpp"
#include "sparse/rowwise/scaling.hpp"

namespace sennit::solving {
namespace {

using sparse::CsrArrays;
using sparse::Triangle;

/// If the factors are unusable, the diagonal grows by these fractions of itself in turn.
constexpr std::array shifts{0.0, 1e-3, 1e-2, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0};
constexpr double least_pivot = 1e-6;
/// Factors are unstable if the preconditioned matrix magnifies a random vector by more than this.
constexpr double most_growth = 1e3;
constexpr int most_factor_sweeps = 100;
constexpr double factor_tolerance = 1e-2;
constexpr int most_solve_sweeps = 40;
constexpr double solve_tolerance = 0.03;

/// The pattern of a matrix's strictly lower or upper triangle, which can be given new values.
class StrictTriangle {
 public:
  StrictTriangle(const sparse::Structure& a, const Array& is_inside)
      : entries_(primitives::Compaction::of_nonzero(is_inside)),
        pattern_(sparse::Pattern::of_canonical(
            {primitives::gather(primitives::offsets_from_counts(is_inside, DType::int32), a.indptr),
             entries_.select(a.indices), a.columns})) {}

  sparse::Plain with_values(const Array& values) const {
    return {pattern_, entries_.select(values)};
  }

 private:
  primitives::Compaction entries_;
  std::shared_ptr<sparse::Pattern> pattern_;
};

/// Solves (I + T) x = b for a strictly triangular T: by substitution on the CPU, and by Jacobi
/// sweeps on a GPU.
class TriangularSolver {
 public:
  TriangularSolver(const sparse::Plain& strict, Triangle triangle)
      : strict_(strict.arrays()), triangle_(triangle), operator_(sparse::make_matrix(strict)) {
    operator_.keep_format();
  }

  /// The number of sweeps after which the solution for a random vector hardly changes. It is 0 on
  /// the CPU, and nothing if too many are needed.
  std::optional<int> sweeps_needed(const Space& space) {
    if (on_cpu(strict_.data)) return 0;
    const Array b = random_vector(space, 0);
    Array x = copy(b);
    Array next = space.vector();
    for (int count = 1; count <= most_solve_sweeps; ++count, std::swap(x, next)) {
      operator_.apply(x, next, {.alpha = -1, .addend = &b});
      if ((vector_norm(next - x) <= solve_tolerance * vector_norm(b)).item<bool>()) return count;
    }
    return std::nullopt;
  }

  /// Leaves the solution for `b` in `x`. The CPU solves in place, so there `b` must be `x`.
  void solve(const Array& b, const Array& x, const Array& spare, int sweeps) {
    if (on_cpu(x)) {
      if (converted_.dtype() != x.dtype() || converted_.size() == 0)
        converted_ = sparse::as_plain(strict_.data, x.dtype());
      return sparse::substitute({strict_, converted_}, triangle_, x);
    }
    const Array* from = &b;
    for (int left = sweeps; left > 0; --left) {
      const Array& to = left % 2 == 1 ? x : spare;
      operator_.apply(*from, to, {.alpha = -1, .addend = &b});
      from = &to;
    }
  }

 private:
  CsrArrays strict_;
  Triangle triangle_;
  MatrixOperator operator_;
  Array converted_;
};

class IluPreconditioner final : public Preconditioner {
 public:
  IluPreconditioner(MatrixOperator& a, Symmetry symmetry) : a_(a), symmetry_(symmetry) {
    a.keep_format();
  }

  void set_up() override {
    const CsrArrays a = with_whole_diagonal(rowwise_form("ilu", a_.block()).arrays());
    const auto [diagonal, others] = sparse::measure_rows(a);
    // Unless the matrix is definite, a diagonal entry may be far smaller than the rest of its row,
    // so the other entries set a floor on the row's size.
    const Expr size = symmetry_ == Symmetry::hermitian ? where(diagonal != 0, abs(diagonal), others)
                                                       : maximum(abs(diagonal), others / 8);
    const Array scales = where(size > 0, 1 / sqrt(size), 1);
    scales_ = expand_dims(scales, 1);
    const Array signs = where(diagonal != 0, sign(diagonal), 1);
    const CsrArrays scaled{a, sparse::scale_entries(a, scales, scales, a.data.dtype())};
    for (const double shift : shifts) {
      shift_ = shift;
      if (factor(scaled, signs) && is_stable()) return;
    }
    // No shift gave usable factors, so only the diagonal scaling is applied.
    shift_.reset();
    lower_.reset();
    upper_.reset();
  }

  void adapt(const Space& space) override {
    Preconditioner::adapt(space);
    if (!lower_) return;
    x_ = space.vector();
    b_ = on_cpu(x_) ? x_ : space.vector();
    spare_ = on_cpu(x_) ? x_ : space.vector();
    scale_ = Step(space, {{b_, Step::argument(0, x_) * scales_}});
    divide_ = Step(space, {{b_, x_ * inverse_pivots_}});
  }

  void prepare(const Array& r) override {
    if (!lower_) return;
    scale_({r});
    lower_->solve(b_, x_, spare_, sweeps_);
    divide_();
    upper_->solve(b_, x_, spare_, sweeps_);
  }

  Expr result(const Expr& r) const override { return (lower_ ? Expr(x_) : r * scales_) * scales_; }
  bool is_costly() const override { return (lower_ && sweeps_ > 4) || keeps_gpu_busy(a_.block()); }

  std::string describe() const override {
    if (!shift_) return "ilu, reduced to a diagonal scaling";
    return fmt::format("ilu{}{}{}", symmetry_ == Symmetry::unknown ? "" : ", symmetric",
                       *shift_ > 0 ? fmt::format(", with the diagonal shifted by {}", *shift_) : "",
                       sweeps_ > 0 ? fmt::format(", in {} sweeps for each triangle", sweeps_) : "");
  }

  std::optional<std::string> warning() const override {
    if (shift_) return std::nullopt;
    return "ilu does not suit this matrix: its factors are unstable at every shift of the diagonal";
  }

 private:
  /// Stores a zero wherever the diagonal has no entry. The first call also finds the patterns of
  /// the two triangles.
  CsrArrays with_whole_diagonal(CsrArrays a) {
    const Array rows = arange(0, a.rows() + 1, 1, DType::int32, a.device());
    const Array own = rows[Slice{0, -1}];
    if (!triangles_) {
      diagonals_ = sparse::locate(a, own, own);
      lacks_diagonal_ = any(diagonals_ == a.entries()).item<bool>();
    }
    if (lacks_diagonal_) {
      const CsrArrays merged = sparse::merge_entries(
          a, {{rows, own, a.columns}, zeros(own.shape(), a.data.dtype(), a.device())}, false);
      a = {narrowed("ilu", merged), merged.data};
    }
    if (!triangles_) {
      if (lacks_diagonal_) diagonals_ = sparse::locate(a, own, own);
      const Array entry_rows = sparse::expand_rows(a);
      triangles_ = {StrictTriangle(a, a.indices < entry_rows),
                    StrictTriangle(a, a.indices > entry_rows)};
    }
    return a;
  }

  std::optional<Array> find_factors(const CsrArrays& a) const {
    if (on_cpu(a.data)) return sparse::factor_in_order(a, diagonals_);
    Array factors = a.data;
    for (int sweep = 0; sweep < most_factor_sweeps; ++sweep) {
      const Array last = std::exchange(factors, sparse::improve_factors(a, diagonals_, factors));
      if (all(abs(factors - last) <= factor_tolerance * (abs(factors) + 0.01)).item<bool>())
        return factors;
    }
    return std::nullopt;
  }

  /// Factors the shifted matrix. Returns false if the pivots are unusable, or a GPU's sweeps do not
  /// converge.
  bool factor(const CsrArrays& a, const Array& signs) {
    const CsrArrays shifted{a, copy(a.data)};
    primitives::scatter(shifted.data, diagonals_,
                        primitives::gather(a.data, diagonals_) + *shift_ * signs,
                        {.distinct = true});
    const std::optional<Array> factors = find_factors(shifted);
    if (!factors) return false;
    const Array pivots = primitives::gather(*factors, diagonals_);
    const Expr sizes = symmetry_ == Symmetry::hermitian ? real(pivots * signs) : abs(pivots);
    if (!(all(sizes > least_pivot) & all(isfinite(*factors))).item<bool>()) return false;

    const Expr used = symmetry_ == Symmetry::unknown     ? Expr(pivots)
                      : symmetry_ == Symmetry::hermitian ? real(Expr(pivots))
                                                         : abs(pivots);
    inverse_pivots_ = expand_dims(1 / used, 1);
    const sparse::Plain lower = (*triangles_)[0].with_values(*factors);
    lower_.emplace(lower, Triangle::lower);
    if (symmetry_ == Symmetry::unknown) {
      const Array divided =
          sparse::scale_entries({a, *factors}, 1 / pivots, ones_like(pivots), pivots.dtype());
      upper_.emplace((*triangles_)[1].with_values(divided), Triangle::upper);
    } else {
      upper_.emplace(sparse::plain_form(sparse::make_matrix(lower).H()), Triangle::upper);
    }
    // Both triangles get the same number of sweeps, which keeps the symmetric form symmetric.
    const std::optional<int> down = lower_->sweeps_needed(probe_space());
    const std::optional<int> up = down ? upper_->sweeps_needed(probe_space()) : std::nullopt;
    if (up) sweeps_ = std::max(*down, *up);
    return up.has_value();
  }

  bool is_stable() {
    const Space space = probe_space();
    const Array probe = random_vector(space, 0);
    const Array z = space.vector();
    adapt(space);
    apply(probe / scales_, z);
    return (vector_norm(matmul(a_.block(), z) * scales_) <= most_growth * vector_norm(probe))
        .item<bool>();
  }

  Space probe_space() const {
    return {a_.block().shape(0), 1, sparse::working_type(a_.block().dtype()), a_.block().device()};
  }

  MatrixOperator& a_;
  Symmetry symmetry_;
  bool lacks_diagonal_ = false;
  /// Where each row's diagonal entry is stored.
  Array diagonals_;
  std::optional<std::array<StrictTriangle, 2>> triangles_;

  /// The shift that was used, or nothing if no shift gave usable factors.
  std::optional<double> shift_;
  int sweeps_ = 0;
  Array scales_;
  Array inverse_pivots_;
  std::optional<TriangularSolver> lower_;
  std::optional<TriangularSolver> upper_;

  Array b_;
  Array x_;
  Array spare_;
  Step scale_;
  Step divide_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_ilu(MatrixOperator& a, Symmetry symmetry) {
  return std::make_unique<IluPreconditioner>(a, symmetry);
}

}  // namespace sennit::solving

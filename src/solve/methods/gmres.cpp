// Restarted GMRES, preconditioned on the right so that it estimates the true residual. Step j is a
// product and classical Gram-Schmidt, which reads the j + 1 basis vectors twice:
//
//   w = A M v[j];  h = V* w;  u = V h;  v[j + 1] = (w - u) / |w - u|
//
// With one pass of Gram-Schmidt, the basis can lose orthogonality. Pythagoras's theorem detects
// that at no cost, and from then on each step takes two passes. If the preconditioner is not
// exactly linear, the vectors M v[j] are kept too, as in flexible GMRES.
#include "solve/methods/givens.hpp"
#include "solve/methods/method.hpp"

namespace sennit::solving {
namespace {

class Gmres final : public KrylovMethod {
 public:
  Gmres(const System& system, i64 restart)
      : system_(system),
        space_(system.space),
        restart_(restart),
        basis_(vectors(restart + 1)),
        preconditioned_(vectors(system.m.is_exactly_linear() ? 0 : restart)),
        h_(zeros({restart + 1, restart + 2, space_.columns}, space_.type, space_.device)),
        h_on_host_(empty(h_.shape(), DType::complex128, Device())),
        steps_(restart) {
    const Expr squared = real(Step::argument(0, squared_length(-1)));
    const Expr v = where(squared > 0, w_ * (1 / sqrt(squared)), 0);
    const Expr rest = w_ - z_;
    start_ = Step(space_, {{w_, system.r}}, {{squared_length(-1), squared_norm(system.r)}});
    std::vector<Assignment> normalized{{basis_[0], v}};
    if (system.m.is_elementwise()) normalized.push_back({z_, system.m.result(v)});
    normalize_ = Step(space_, normalized);
    subtract_ =
        Step(space_, {{w_, rest}},
             {{squared_length(0), squared_norm(rest)}, {squared_length(-1), squared_norm(w_)}});
  }

  // Runs one cycle. The loop in refinement.cpp restarts it from the true residual.
  void run(Progress& progress) override {
    if (progress.iterations() == 0) takes_two_passes_ = false;
    problems_.clear();
    is_running_.clear();
    start_();
    normalize(-1);
    for (i64 done = 0; done < restart_ && progress.left() > 0;) {
      const i64 end = done + std::min({next_batch(progress), restart_ - done, progress.left()});
      for (i64 j = done; j < end; ++j) arnoldi_step(j);
      const Slice fresh{done, end + 1};
      copy(h_[fresh], h_on_host_[fresh]);
      if (problems_.empty()) start_problems(progress);
      for (; done < end && any_is_running(); ++done) {
        if (!takes_two_passes_ && lost_orthogonality(done)) {
          // The rest of the batch is repeated, now with two passes.
          takes_two_passes_ = true;
          if (system_.m.is_elementwise()) system_.m.apply(basis_[done], z_);
          break;
        }
        add_hessenberg_column(done, progress);
      }
      if (!any_is_running()) break;
    }
    form_correction();
  }

 private:
  /// The most steps that a GPU runs before the host reads their results.
  static constexpr i64 longest_batch = 10;

  /// The steps that read the first j + 1 basis vectors, which are planned on first use.
  struct BasisSteps {
    Step project;
    Step gather;
    Step amend;
  };

  Array vectors(i64 count) const {
    return empty({count, space_.rows, space_.columns}, space_.type, space_.device);
  }

  /// Where step j stores |w - u|^2. Row j + 1 of `h_` holds column j of the Hessenberg matrix, and
  /// ends with |w - u|^2, whose root goes below the diagonal, and |w|^2. Row 0 holds |r|^2.
  Array squared_length(i64 j) const { return h_[{j + 1, restart_}]; }
  Complex host_entry(i64 j, i64 i, i64 column) const {
    return h_on_host_.data<Complex>()[((j + 1) * (restart_ + 2) + i) * space_.columns + column];
  }

  bool any_is_running() const { return std::ranges::count(is_running_, true) > 0; }

  i64 next_batch(const Progress& progress) const {
    if (on_cpu(w_)) return 1;
    if (!system_.is_costly) return longest_batch;
    // Costly steps should not be wasted. A step seldom lowers the residual more than tenfold, so
    // the batch has one step for each factor of ten that remains.
    double decades = 1;
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      if (is_running_[i])
        decades =
            std::max(decades, std::log10(problems_[i].residual() / progress.columns[i].target));
    }
    return static_cast<i64>(std::min<double>(decades, longest_batch));
  }

  void normalize(i64 j) { normalize_.into(0, basis_[j + 1])({squared_length(j)}); }

  void arnoldi_step(i64 j) {
    const Array z = preconditioned_.shape(0) > 0 ? preconditioned_[j] : z_;
    if (!system_.m.is_elementwise()) system_.m.apply(basis_[j], z);
    system_.a.apply(z, w_);
    const Array h = h_[{j + 1, Slice{0, j + 1}}];
    orthogonalize(j, h, h_[{j + 1, restart_ + 1}]);
    if (takes_two_passes_) {
      const Array rest = second_pass_[Slice{0, j + 1}];
      orthogonalize(j, rest, second_pass_[restart_]);
      if (!steps_[j].amend) steps_[j].amend = Step(space_, {{h, h + rest}});
      steps_[j].amend();
    }
    normalize(j);
  }

  /// Makes one pass of Gram-Schmidt on w. It stores the projections in `weights`, and the squared
  /// length that w had before in `squared_before`.
  void orthogonalize(i64 j, const Array& weights, const Array& squared_before) {
    Step& project = steps_[j].project;
    if (!project)
      project = Step(space_, {}, {{weights, sum(conj(basis_[Slice{0, j + 1}]) * w_, {.axis = 1})}});
    project.into(0, weights)();
    linear_combination(weights, basis_, z_);
    subtract_.into(1, squared_length(j)).into(2, squared_before)();
  }

  /// Writes to `out` a linear combination of the first vectors, with a row of `weights` for each.
  void linear_combination(const Array& weights, const Array& vectors, const Array& out) {
    const Array used = vectors[Slice{0, weights.shape(0)}];
    const Array factors = expand_dims(weights, 1);
    Step& gather = steps_[weights.shape(0) - 1].gather;
    if (!gather)
      gather = Step(
          space_, {{out, sum(Step::argument(0, factors) * Step::argument(1, used), {.axis = 0})}});
    gather.into(0, out)({factors, used});
  }

  void start_problems(const Progress& progress) {
    for (i64 column = 0; column < space_.columns; ++column) {
      problems_.emplace_back(std::sqrt(host_entry(-1, restart_, column).real()));
      is_running_.push_back(std::isfinite(progress.columns[column].target));
    }
  }

  /// Whether the new vector of step j may be far from orthogonal to the others. Their loss of
  /// orthogonality, or else rounding, is magnified by as much as the step has shortened w.
  bool lost_orthogonality(i64 j) const {
    for (i64 column = 0; column < space_.columns; ++column) {
      const double after = host_entry(j, restart_, column).real();
      const double before = host_entry(j, restart_ + 1, column).real();
      double parts = after;
      for (i64 i = 0; i <= j; ++i) parts += std::norm(host_entry(j, i, column));
      const double error = std::abs(parts - before) / before + space_.epsilon();
      if (is_running_[column] &&
          error > (space_.is_single() ? 1e-3 : 1e-9) * std::sqrt(after / before))
        return true;
    }
    return false;
  }

  void add_hessenberg_column(i64 j, Progress& progress) {
    bool has_moved = false;
    for (i64 column = 0; column < space_.columns; ++column) {
      if (!is_running_[column]) continue;
      std::vector<Complex> h(j + 1);
      const double below = std::sqrt(host_entry(j, restart_, column).real());
      double total = below;
      for (i64 i = 0; i <= j; ++i) total += std::abs(h[i] = host_entry(j, i, column));
      Progress::Column& state = progress.columns[column];
      HessenbergQr& problem = problems_[column];
      if (!std::isfinite(total)) {
        state.halt = SolveStatus::not_finite;
      } else if (!problem.add(std::move(h), below)) {
        state.halt = SolveStatus::breakdown;
      } else {
        progress.note(column, problem.residual());
        has_moved = true;
      }
      is_running_[column] = !state.halt && problem.residual() > state.target;
    }
    if (has_moved) progress.count_iteration();
  }

  void form_correction() {
    i64 count = 0;
    for (const HessenbergQr& problem : problems_) count = std::max(count, problem.columns());
    if (count == 0) return;
    // The host's copy of `h_` has been read, so its first row can hold the coefficients.
    const Array y = copy(0, h_on_host_[{0, Slice{0, count}}]);
    for (i64 column = 0; column < space_.columns; ++column) {
      const std::vector<Complex> own = problems_[column].solution();
      for (std::size_t i = 0; i < own.size(); ++i)
        y.data<Complex>()[i * space_.columns + column] = own[i];
    }
    const Array weights =
        copy(is_complex(space_.type) ? y : real(y), second_pass_[Slice{0, count}]);
    if (preconditioned_.shape(0) > 0)
      return linear_combination(weights, preconditioned_, system_.d);
    linear_combination(weights, basis_, z_);
    system_.m.apply(z_, system_.d);
  }

  const System& system_;
  const Space& space_;
  i64 restart_;
  const Array basis_;
  const Array preconditioned_;
  const Array h_;
  const Array h_on_host_;
  const Array w_ = space_.vector();
  const Array z_ = space_.vector();
  /// This holds the weights of the second Gram-Schmidt pass, and then a squared length that nothing
  /// reads. `form_correction` reuses it for the solution's coefficients.
  const Array second_pass_ = empty({restart_ + 1, space_.columns}, space_.type, space_.device);
  bool takes_two_passes_ = false;
  /// These two have an element for each right-hand side.
  std::vector<HessenbergQr> problems_;
  std::vector<bool> is_running_;
  std::vector<BasisSteps> steps_;
  Step start_;
  Step subtract_;
  Step normalize_;
};

}  // namespace

std::unique_ptr<KrylovMethod> make_gmres(const System& system, int restart) {
  return std::make_unique<Gmres>(system, std::min<i64>(restart, system.space.global_rows()));
}

}  // namespace sennit::solving

// Restarted GMRES, preconditioned on the right so that its estimate is of the true residual. Step j
// is a product and classical Gram-Schmidt, which reads the j + 1 basis vectors twice:
//
//   w = A M v[j];  h = V* w;  u = V h;  v[j + 1] = (w - u) / |w - u|
//
// One pass of it can let the basis drift from orthogonal. Pythagoras's theorem shows that at no
// cost, and from then on each step takes two passes.
//
// The host turns the columns h into a triangle with Givens rotations, a few at a time.
#include "solve/krylov.hpp"

namespace sennit::solving {
namespace {

/// The least-squares problem of one cycle.
class Triangle {
 public:
  explicit Triangle(i64 size) : size_(size), r_(size * size), rotations_(size), g_(size + 1) {}

  void start(double norm) {
    columns_ = 0;
    g_[0] = norm;
  }

  i64 columns() const { return columns_; }
  double residual() const { return std::abs(g_[columns_]); }

  /// `h` is the column down to the diagonal. Returns false if it adds nothing to the others.
  bool add(const Complex* h, double below) {
    const i64 j = columns_;
    Complex* column = &r_[j * size_];
    std::copy_n(h, j + 1, column);
    for (i64 i = 0; i < j; ++i) {
      const auto [c, s] = rotations_[i];
      const Complex upper = column[i];
      column[i] = std::conj(c) * upper + s * column[i + 1];
      column[i + 1] = c * column[i + 1] - s * upper;
    }
    const double length = std::hypot(std::abs(column[j]), below);
    if (length == 0) return false;
    const auto [c, s] = rotations_[j] = {column[j] / length, below / length};
    column[j] = length;
    g_[j + 1] = -s * g_[j];
    g_[j] *= std::conj(c);
    ++columns_;
    return true;
  }

  void solve(Complex* y) const {
    std::copy_n(g_.begin(), columns_, y);
    for (i64 j = columns_ - 1; j >= 0; --j) {
      y[j] /= r_[j * size_ + j];
      for (i64 i = 0; i < j; ++i) y[i] -= r_[j * size_ + i] * y[j];
    }
  }

 private:
  i64 size_;
  i64 columns_ = 0;
  /// Column by column.
  std::vector<Complex> r_;
  std::vector<std::pair<Complex, double>> rotations_;
  std::vector<Complex> g_;
};

class Gmres final : public Krylov {
 public:
  Gmres(const System& system, i64 size)
      : system_(system),
        size_(size),
        basis_(empty({size + 1, system.r.size()}, system.r.dtype(), system.r.device())),
        h_(zeros({size + 1, size + 2}, system.r.dtype(), system.r.device())),
        on_host_(empty(h_.shape(), DType::complex128, Device())),
        triangle_(size),
        steps_(size) {}

  // One cycle. The solver's own loop restarts it from the true residual.
  Halt run(Progress& progress) override {
    if (progress.iterations == 0) takes_two_passes_ = false;
    triangle_.start(0);
    copy(system_.r, w_);
    start_({squared_length(-1)}, [&] { return Results{squared_norm(w_)}; });
    normalize(-1);
    Halt status;
    for (i64 done = 0; !status && done < size_ && progress.left() > 0;) {
      const i64 end = done + std::min({on_cpu(w_) ? i64{1} : batch, size_ - done, progress.left()});
      for (i64 j = done; j < end; ++j) extend(j);
      const Slice fresh{done, end + 1};
      copy(h_[fresh], on_host_[fresh]);
      if (done == 0) triangle_.start(std::sqrt(host_column(-1)[size_].real()));
      while (done < end && !status) {
        if (!takes_two_passes_ && has_drifted(done)) {
          // The rest of the batch is done again.
          takes_two_passes_ = true;
          system_.inverse.apply(basis_[done], z_);
          break;
        }
        status = absorb(done++, progress);
        if (triangle_.residual() <= progress.target) done = size_;
      }
    }
    if (triangle_.columns() > 0) combine();
    return status;
  }

 private:
  static constexpr i64 batch = 10;

  struct Step {
    Fused project;
    Fused gather;
    Fused amend;
  };

  /// Row j + 1 of `h_` is column j. It ends with the squares of two lengths: that of w - u, which
  /// goes below the diagonal, and that of w.
  Array squared_length(i64 j) const { return h_[{j + 1, size_}]; }
  Complex* host_column(i64 j) const { return on_host_[j + 1].data<Complex>(); }

  void normalize(i64 j) {
    const auto unit = [&](const Expr& squared) {
      return where(real(squared) > 0, w_ * (1 / sqrt(real(squared))), 0);
    };
    if (!system_.inverse.is_elementwise()) {
      normalize_(std::array{squared_length(j)}, {basis_[j + 1]},
                 [&](const Expr& squared) { return Results{unit(squared)}; });
      return;
    }
    normalize_(std::array{squared_length(j)}, {basis_[j + 1], z_}, [&](const Expr& squared) {
      const Expr v = unit(squared);
      return Results{v, system_.inverse.scaled(v)};
    });
  }

  void extend(i64 j) {
    if (!system_.inverse.is_elementwise()) system_.inverse.apply(basis_[j], z_);
    system_.multiply(z_, w_);
    const Array known = basis_.slice(0, {0, j + 1});
    const Array h = h_[{j + 1, Slice{0, j + 1}}];
    take_out(j, known, h, h_[{j + 1, size_ + 1}]);
    if (takes_two_passes_) {
      const Array rest = second_pass_[Slice{0, j + 1}];
      take_out(j, known, rest, second_pass_[size_]);
      steps_[j].amend({h}, [&] { return Results{h + rest}; });
    }
    normalize(j);
  }

  /// One pass of Gram-Schmidt on w, which gives its weights and its squared length beforehand.
  void take_out(i64 j, const Array& known, const Array& weights, const Array& squared_before) {
    steps_[j].project({weights}, [&] { return Results{vecdot(known, w_)}; });
    combine_into_z(j, weights);
    subtract_({w_, squared_length(j), squared_before}, [&] {
      const Expr rest = w_ - z_;
      return Results{rest, squared_norm(rest), squared_norm(w_)};
    });
  }

  void combine_into_z(i64 j, const Array& weights) {
    steps_[j].gather(std::array{weights}, {z_}, [&](const Expr& given) {
      return Results{sum(given[{ellipsis, newaxis}] * basis_[Slice{0, j + 1}], {.axis = 0})};
    });
  }

  /// Whether the new vector of step j may be far from orthogonal to the others. Their error, or
  /// else rounding, is magnified by as much as the step has shortened w.
  bool has_drifted(i64 j) const {
    const Complex* h = host_column(j);
    const double after = h[size_].real();
    const double before = h[size_ + 1].real();
    double parts = after;
    for (const Complex weight : std::span(h, j + 1)) parts += std::norm(weight);
    const bool is_single = part_of(h_.dtype()) == DType::float32;
    const double error = std::abs(parts - before) / before + (is_single ? 0x1p-23 : 0x1p-52);
    return error > (is_single ? 1e-3 : 1e-9) * std::sqrt(after / before);
  }

  Halt absorb(i64 j, Progress& progress) {
    const Complex* h = host_column(j);
    if (!std::all_of(h, h + j + 1, is_finite) || !is_finite(h[size_]))
      return SolveStatus::not_finite;
    if (!triangle_.add(h, std::sqrt(h[size_].real()))) return SolveStatus::breakdown;
    progress.step(triangle_.residual());
    return std::nullopt;
  }

  void combine() {
    const Slice used{0, triangle_.columns()};
    triangle_.solve(host_column(-1));
    const Array y = on_host_[{0, used}];
    // The last column's place is free now, and its step knows how to combine that many vectors.
    const Array weights = h_[{triangle_.columns(), used}];
    copy(is_complex(h_.dtype()) ? y : real(y), weights);
    combine_into_z(triangle_.columns() - 1, weights);
    system_.inverse.apply(z_, system_.d);
  }

  const System& system_;
  i64 size_;
  Array basis_;
  Array h_;
  Array on_host_;
  Array w_ = system_.vector();
  Array z_ = system_.vector();
  /// The second pass's weights, and a squared length that nothing reads.
  Array second_pass_ = empty({size_ + 1}, h_.dtype(), h_.device());
  bool takes_two_passes_ = false;
  Triangle triangle_;
  std::vector<Step> steps_;
  Fused start_;
  Fused subtract_;
  Fused normalize_;
};

}  // namespace

std::unique_ptr<Krylov> make_gmres(const System& system, int restart) {
  return std::make_unique<Gmres>(system, std::min<i64>(restart, system.r.size()));
}

}  // namespace sennit::solving

#include "solve/methods/lobpcg.hpp"

#include "solve/small_eigen.hpp"

namespace sennit::solving {
namespace {

Array adjoint(const Array& x) { return is_complex(x.dtype()) ? Array(conj(x)).T() : x.T(); }

/// The coefficients that orthonormalise vectors with this Gram matrix. Directions whose scaled
/// eigenvalue is at most `dependent` are left out. Returns nothing if the matrix is clearly not
/// positive semi-definite.
std::optional<Array> orthonormalizer(const Array& gram, double dependent) {
  const Expr squares = real(diagonal(gram));
  const Array scales = expand_dims(where(squares != 0, 1 / sqrt(abs(squares)), 0), 1);
  const auto [values, vectors] = small_eigenpairs(scales * gram * scales.T());
  if (values[0].item<double>() < -0.01) return std::nullopt;
  const Slice kept{sum(values <= dependent).item<i64>()};
  return scales * vectors.slice(1, kept) / sqrt(values[kept]);
}

}  // namespace

Lobpcg::Lobpcg(const EigenSystem& system)
    : system_(system), space_(system.space), basis_(make_basis()), spare_(make_basis()) {
  system.a.adapt(space_);
  if (system.mass != nullptr) system.mass->adapt(space_);
  system.preconditioner.adapt(space_);
}

Lobpcg::Basis Lobpcg::make_basis() const {
  const auto blocks = [&] {
    return zeros({space_.rows, 3 * space_.columns}, space_.type, space_.device);
  };
  const Array plain = blocks();
  return {plain, blocks(), system_.mass != nullptr ? blocks() : plain};
}

Array Lobpcg::inner_products(const Array& left, const Array& right) const {
  Array products = matmul(adjoint(left), right);
  space_.complete({&products, 1});
  return products;
}

void Lobpcg::set_block(i64 index, const Array& vectors) {
  copy(vectors, block(basis_.plain, index));
  system_.a.apply(vectors, product_);
  copy(product_, block(basis_.times_a, index));
  if (system_.mass == nullptr) return;
  system_.mass->apply(vectors, product_);
  copy(product_, block(basis_.times_mass, index));
}

std::optional<SolveStatus> Lobpcg::start(const Array& guesses) {
  set_block(0, guesses);
  set_block(2, random_vector(space_, 1));
  if (const auto failure = rayleigh_ritz()) return failure;
  recompute();
  return std::nullopt;
}

std::optional<SolveStatus> Lobpcg::iterate(double tolerance) {
  std::vector<double> weights(residuals_.size());
  for (std::size_t j = 0; j < weights.size(); ++j)
    weights[j] = residuals_[j] > tolerance ? 1 / residual_norms_[j] : 0;
  r_ *= copy(asarray(weights), space_.real_scalar());
  system_.preconditioner.apply(r_, w_);
  const Array overlaps = inner_products(block(basis_.times_mass, 0, 2), w_);
  matmul(block(basis_.plain, 0, 2), overlaps, w_, {.alpha = -1, .beta = 1});
  set_block(2, w_);
  if (const auto failure = rayleigh_ritz()) return failure;
  measure_residuals();
  return std::nullopt;
}

std::optional<SolveStatus> Lobpcg::rayleigh_ritz() {
  const i64 m = space_.columns;
  const Array grams = empty({2, 3 * m, 3 * m}, result_type(space_.type, DType::float64), Device());
  copy(stack({inner_products(basis_.plain, basis_.times_a),
              inner_products(basis_.plain, basis_.times_mass)}),
       grams);
  if (!all(isfinite(grams)).item<bool>()) return SolveStatus::not_finite;
  const double dependent = std::sqrt(space_.epsilon());
  const std::optional<Array> independent = orthonormalizer(grams[1], dependent);
  if (!independent || independent->shape(1) < m) return SolveStatus::not_positive_definite;

  const double sign = system_.which == Which::smallest ? 1 : -1;
  const auto [values, vectors] =
      small_eigenpairs(sign * matmul(adjoint(*independent), matmul(grams[0], *independent)));
  values_ = Array(sign * values[Slice{0, m}]).to_vector<double>();
  const Array ritz = matmul(*independent, vectors);

  // The new P spans the part of the old X that is orthogonal to the new X.
  const Array others = ritz.slice(1, {m});
  const Array change = matmul(adjoint(others), block(grams[1], 0));
  const Array directions =
      matmul(others, matmul(change, *orthonormalizer(matmul(adjoint(change), change), dependent)));
  const Array coefficients = zeros({3 * m, 2 * m}, grams.dtype(), Device());
  copy(block(ritz, 0), block(coefficients, 0));
  copy(directions, coefficients.slice(1, {m, m + directions.shape(1)}));

  const Array on_device =
      copy(coefficients, empty(coefficients.shape(), space_.type, space_.device));
  matmul(basis_.plain, on_device, block(spare_.plain, 0, 2));
  matmul(basis_.times_a, on_device, block(spare_.times_a, 0, 2));
  if (system_.mass != nullptr) matmul(basis_.times_mass, on_device, block(spare_.times_mass, 0, 2));
  std::swap(basis_, spare_);
  return std::nullopt;
}

void Lobpcg::recompute() {
  set_block(1, copy(block(basis_.plain, 1), w_));
  set_block(0, copy(vectors(), w_));
  // Measure the terms that add up to A x. Random signs keep them from cancelling.
  system_.a.apply(w_ * sign(real(random_vector(space_, 2))), product_);
  term_sizes_ = column_norms(space_.ranks, product_);
  measure_residuals();
}

void Lobpcg::measure_residuals() {
  const Array values = copy(asarray(values_), space_.real_scalar());
  const Array mx = block(basis_.times_mass, 0);
  copy(block(basis_.times_a, 0) - values * mx, r_);
  residual_norms_ = column_norms(space_.ranks, r_);
  // Without M, the vectors have a norm of 1.
  const std::vector<double> mx_norms =
      system_.mass != nullptr ? column_norms(space_.ranks, mx) : std::vector(values_.size(), 1.0);
  term_sizes_.resize(values_.size());
  residuals_.clear();
  for (std::size_t j = 0; j < values_.size(); ++j) {
    const double norm = residual_norms_[j];
    const double size =
        std::max(std::abs(values_[j]) * mx_norms[j], space_.least_resolved() * term_sizes_[j]);
    residuals_.push_back(!std::isfinite(norm + size) ? HUGE_VAL : norm == 0 ? 0 : norm / size);
  }
}

}  // namespace sennit::solving

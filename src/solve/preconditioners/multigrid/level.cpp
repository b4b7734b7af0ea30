#include "solve/preconditioners/multigrid/level.hpp"

#include "solve/small_eigen.hpp"

namespace sennit::solving {
namespace {

constexpr i64 lanczos_steps = 10;
/// Lanczos underestimates the largest eigenvalue, so its estimate is raised by this factor. With
/// too low a bound, the smoother would magnify some eigenvectors.
constexpr double lanczos_margin = 1.1;
/// Chebyshev's polynomial damps the eigenvalues from this fraction of the bound up.
constexpr double smoothed_fraction = 1.0 / 8;
/// The weight of a Jacobi sweep on a matrix that is not Hermitian. Each row is divided by its l1
/// norm, which puts the eigenvalues in the unit disc.
constexpr double l1_damping = 1.4;
/// A row with only a diagonal, such as a boundary value's, may still appear in other rows. Its
/// unknown is scaled so far down that those entries sway neither strengths nor eigenvalue
/// estimates.
constexpr double isolated_scale = 1e-3;

/// A Lanczos vector whose squared norm is no more than this shows that the space is exhausted.
constexpr double least_lanczos_square = 1e-8;
/// After an update of the values, Lanczos is skipped if Gershgorin's bound is at most this factor
/// times the previous bound.
constexpr double tight_bound_ratio = 1.02;

double estimate_largest_eigenvalue(MatrixOperator& a, const Space& space) {
  a.adapt(space);
  // Row j of the table holds v* v and v* A v for the jth Lanczos vector v, which is not normalised.
  const Array table = zeros({lanczos_steps + 2, 2, 1}, space.type, space.device);
  Array v = random_vector(space, 0);
  Array last = zeros_like(v);
  const Array product = space.vector();
  Step(space, {}, {{table[{1, 0}], squared_norm(v)}})();
  const Expr rows = real(Step::argument(0, table[Slice{0, 2}]));
  const Expr length = sqrt(rows[{1, 0}]);
  const Expr next =
      ratio(product - ratio(rows[{1, 1}], rows[{1, 0}]) * Step::argument(1, v), length) -
      ratio(length, sqrt(rows[{0, 0}])) * Step::argument(2, v);
  const Array squared_length = space.scalar();
  Step extend(space, {{last, next}}, {{squared_length, squared_norm(next)}});
  for (i64 j = 1; j <= lanczos_steps; ++j, std::swap(v, last)) {
    a.apply_and_dot(v, product, v, table[{j, 1}]);
    if (j < lanczos_steps)
      extend.into(0, last).into(1, table[{j + 1, 0}])({table[Slice{j - 1, j + 1}], v, last});
  }

  const std::vector<double> sums = real(table[Slice{1}]).to_vector<double>();
  const Array tridiagonal = zeros({lanczos_steps, lanczos_steps}, DType::float64, Device());
  double* entries = tridiagonal.data<double>();
  for (i64 j = 0; j < lanczos_steps && sums[2 * j] > least_lanczos_square &&
                  std::isfinite(sums[2 * j] + sums[2 * j + 1]);
       ++j) {
    entries[j * (lanczos_steps + 1)] = sums[2 * j + 1] / sums[2 * j];
    // The entry is doubled because `small_eigenpairs` averages it with the zero above the diagonal.
    if (j > 0) entries[j * (lanczos_steps + 1) - 1] = 2 * std::sqrt(sums[2 * j]);
  }
  return small_eigenpairs(tridiagonal).values[-1].item<double>();
}

}  // namespace

Scaling::Scaling(const sparse::RowSizes& sizes, const Array& reference, bool is_hermitian) {
  const Expr diagonal = abs(sizes.diagonal);
  const Expr is_null = !(diagonal > noise(reference.dtype()) * reference);
  const Expr size = where(is_null, where(reference > 0, reference, 1), diagonal);
  right = where(sizes.others > 0 || is_null, 1 / sqrt(size),
                isolated_scale / sqrt(greatest_size(size)));
  const Expr inverse_phase = where(is_null, 1, conj(sign(sizes.diagonal)));
  left = is_hermitian ? 1 / (size * right) : inverse_phase / ((size + sizes.others) * right);
}

void Level::set(std::optional<MatrixOperator>& matrix, const LocalRows& values) {
  if (matrix) return matrix->matrix().update_values(values.data);
  matrix.emplace(SplitMatrix(values));
  matrix->keep_format();
}

void Level::choose_smoother(const Expr& gershgorin, bool is_hermitian, const Space& space) {
  if (!is_hermitian) {
    // This polynomial equals two Jacobi sweeps. Chebyshev's would magnify the eigenvalues that lie
    // off the real axis.
    constant = 2 * l1_damping;
    slope = -l1_damping * l1_damping;
    bound = 1;
    return;
  }
  const double safe = std::max(1.0, greatest_size(space.ranks, gershgorin).item<double>());
  const bool is_tight = safe <= tight_bound_ratio * bound;
  bound = is_tight ? safe
                   : std::clamp(lanczos_margin * estimate_largest_eigenvalue(*a, space), 1.0, safe);
  const double centre = bound * (1 + smoothed_fraction) / 2;
  const double radius = bound - centre;
  slope = -2 / (2 * centre * centre - radius * radius);
  constant = -2 * centre * slope;
}

void Level::adapt(const Space& space) {
  for (Array* each : {&b, &x, &r})
    *each = empty({a->matrix().rows(), space.columns}, space.type, space.device);
}

}  // namespace sennit::solving

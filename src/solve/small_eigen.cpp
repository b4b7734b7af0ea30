// Householder reflections make the matrix tridiagonal, and QR steps with Wilkinson's shift then
// make it diagonal.
#include "solve/small_eigen.hpp"

#include <cmath>
#include <vector>

#include "sennit/sennit.hpp"
#include "sparse/cpu/operands.hpp"

namespace sennit::solving {
namespace {

using sparse::conjugate;
using sparse::times;

template <class T>
T phase_of(T z) {
  return z == T(0) ? T(1) : z / std::abs(z);
}

/// Diagonalises `a` in place. Every step keeps `original = Q a Q*` true, where the columns of Q are
/// the rows of `basis`.
template <class T>
class Diagonalization {
 public:
  Diagonalization(const Array& a, const Array& basis)
      : n_(a.shape(0)), a_(a.data<T>()), basis_(basis.data<T>()), diagonal_(n_), subdiagonal_(n_) {}

  std::vector<double> run() {
    for (i64 k = 0; k + 2 < n_; ++k) reflect(k);
    T phase = 1;
    for (i64 i = 0; i < n_; ++i) {
      for (i64 j = 0; j < n_; ++j) basis_[i * n_ + j] *= phase;
      diagonal_[i] = std::real(at(i, i));
      if (i + 1 == n_) break;
      subdiagonal_[i] = std::abs(at(i + 1, i));
      phase *= phase_of(at(i + 1, i));
    }
    // Each eigenvalue takes two or three steps.
    for (i64 last = n_ - 1, steps_left = 50 * n_; last > 0 && steps_left > 0; --steps_left) {
      i64 first = last;
      while (first > 0 && !is_negligible(first - 1)) --first;
      first == last ? static_cast<void>(--last) : qr_step(first, last);
    }
    return diagonal_;
  }

 private:
  T& at(i64 i, i64 j) { return a_[i * n_ + j]; }
  bool is_negligible(i64 i) const {
    return std::abs(subdiagonal_[i]) <=
           0x1p-53 * (std::abs(diagonal_[i]) + std::abs(diagonal_[i + 1])) + 1e-100;
  }

  /// Zeroes column k below the subdiagonal with a Householder reflection.
  void reflect(i64 k) {
    std::vector<T> v(n_);
    double squares = 0;
    for (i64 i = k + 1; i < n_; ++i) squares += std::norm(v[i] = at(i, k));
    if (squares < 1e-200) return;
    const T image = -phase_of(v[k + 1]) * std::sqrt(squares);
    const double length = std::sqrt(squares + std::abs(v[k + 1]) * std::sqrt(squares));
    v[k + 1] -= image;
    for (T& element : v) element /= length;
    at(k + 1, k) = image;

    // The reflection is I - v v*.
    std::vector<T> w(n_);
    std::vector<T> basis_v(n_);
    T along = 0;
    for (i64 i = k + 1; i < n_; ++i) {
      for (i64 j = k + 1; j < n_; ++j) w[i] += times(at(i, j), v[j]);
      for (i64 j = 0; j < n_; ++j) basis_v[j] += times(basis_[i * n_ + j], v[i]);
      along += conjugate(v[i]) * w[i];
    }
    for (i64 i = k + 1; i < n_; ++i) w[i] -= std::real(along) / 2 * v[i];
    for (i64 i = k + 1; i < n_; ++i) {
      for (i64 j = k + 1; j < n_; ++j)
        at(i, j) -= times(v[i], conjugate(w[j])) + times(w[i], conjugate(v[j]));
      for (i64 j = 0; j < n_; ++j) basis_[i * n_ + j] -= times(basis_v[j], conjugate(v[i]));
    }
  }

  /// Makes one implicit QR step, which chases the shift's bulge down an unreduced block.
  void qr_step(i64 first, i64 last) {
    const double gap = (diagonal_[last - 1] - diagonal_[last]) / 2;
    const double corner = subdiagonal_[last - 1];
    const double shift =
        diagonal_[last] - corner * corner / (gap + std::copysign(std::hypot(gap, corner), gap));
    double x = diagonal_[first] - shift;
    double bulge = subdiagonal_[first];
    for (i64 k = first; k < last; ++k) {
      const double length = std::hypot(x, bulge);
      const double c = length > 0 ? x / length : 1;
      const double s = length > 0 ? bulge / length : 0;
      if (k > first) subdiagonal_[k - 1] = length;
      const double change = s * (diagonal_[k + 1] - diagonal_[k]) + 2 * c * subdiagonal_[k];
      diagonal_[k] += s * change;
      diagonal_[k + 1] -= s * change;
      x = subdiagonal_[k] = c * change - subdiagonal_[k];
      bulge = s * subdiagonal_[k + 1];
      if (k + 1 < last) subdiagonal_[k + 1] *= c;
      for (T *upper = basis_ + k * n_, *end = upper + n_; upper < end; ++upper) {
        const T lower = upper[n_];
        upper[n_] = c * lower - s * *upper;
        *upper = c * *upper + s * lower;
      }
    }
  }

  i64 n_;
  T* a_;
  T* basis_;
  std::vector<double> diagonal_;
  std::vector<double> subdiagonal_;
};

}  // namespace

SmallEigenpairs small_eigenpairs(const Array& matrix) {
  const i64 n = matrix.shape(0);
  const double scale = n == 0 ? 1 : std::max(max(abs(matrix)).item<double>(), 1e-300);
  const Array a = (matrix / scale + conj(matrix.T()) / scale) / 2;
  const Array basis = eye(n, n, 0, a.dtype(), Device());
  const Array values =
      asarray(is_complex(a.dtype()) ? Diagonalization<std::complex<double>>(a, basis).run()
                                    : Diagonalization<double>(a, basis).run());
  const Array order = argsort(values);
  return {take(values, order) * scale, take(basis, order, {.axis = 0}).T()};
}

}  // namespace sennit::solving

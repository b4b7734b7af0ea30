// The small least-squares problem of one GMRES cycle, on the host.
#pragma once

#include <algorithm>
#include <vector>

#include "solve/space.hpp"

namespace sennit::solving {

/// The QR factors of a Hessenberg matrix that grows a column at a time, by Givens rotations.
class HessenbergQr {
 public:
  /// The right-hand side is `norm` times the first unit vector.
  explicit HessenbergQr(double norm) : g_{norm} {}

  i64 columns() const { return std::ssize(r_); }
  double residual() const { return std::abs(g_.back()); }

  /// Appends a column, given as its entries down to the diagonal and the one `below` that. Returns
  /// false, and appends nothing, if it depends on the earlier columns.
  bool add(std::vector<Complex> column, double below) {
    const i64 j = columns();
    for (i64 i = 0; i < j; ++i) {
      const auto [c, s] = rotations_[i];
      const Complex upper = column[i];
      column[i] = std::conj(c) * upper + s * column[i + 1];
      column[i + 1] = c * column[i + 1] - s * upper;
    }
    const double length = std::hypot(std::abs(column[j]), below);
    if (length == 0) return false;
    const auto [c, s] = rotations_.emplace_back(column[j] / length, below / length);
    column[j] = length;
    r_.push_back(std::move(column));
    g_.push_back(-s * g_[j]);
    g_[j] *= std::conj(c);
    return true;
  }

  std::vector<Complex> solution() const {
    std::vector<Complex> y(g_.begin(), g_.end() - 1);
    for (i64 j = columns() - 1; j >= 0; --j) {
      y[j] /= r_[j][j];
      for (i64 i = 0; i < j; ++i) y[i] -= r_[j][i] * y[j];
    }
    return y;
  }

 private:
  /// The triangular factor, column by column.
  std::vector<std::vector<Complex>> r_;
  std::vector<std::pair<Complex, double>> rotations_;
  // The right-hand side, with the rotations applied.
  std::vector<Complex> g_;
};

}  // namespace sennit::solving

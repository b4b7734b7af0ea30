#include "cli/workloads.hpp"

#include <cmath>
#include <random>

#include "core/layout.hpp"
#include "core/types.hpp"

namespace sennit::cli {
namespace {

struct Builder {
  std::vector<double> data;
  std::vector<i64> indices;
  std::vector<i64> indptr{0};

  void add(i64 column, double value) {
    indices.push_back(column);
    data.push_back(value);
  }
  void end_row() { indptr.push_back(std::ssize(data)); }

  SparseMatrix square() const {
    const auto view = [](const auto& values) { return wrap(values.data(), {std::ssize(values)}); };
    const i64 n = std::ssize(indptr) - 1;
    return csr(Csr{view(data), view(indices), view(indptr)}, {n, n}, {.copy = true});
  }
};

}  // namespace

Array random_array(const Dims& shape, DType type) {
  std::vector<u64> words(static_cast<std::size_t>(ceil_div(product(shape), 8)));
  std::ranges::generate(words, std::mt19937_64());
  return copy(wrap(words.data(), shape, DType::uint8), {.dtype = type});
}

SparseMatrix grid_laplacian(i64 side) {
  Builder matrix;
  for (i64 i = 0; i < side * side; ++i) {
    if (i >= side) matrix.add(i - side, -1);
    if (i % side > 0) matrix.add(i - 1, -1);
    matrix.add(i, 4);
    if (i % side < side - 1) matrix.add(i + 1, -1);
    if (i + side < side * side) matrix.add(i + side, -1);
    matrix.end_row();
  }
  return matrix.square();
}

SparseMatrix uneven_matrix(i64 entries) {
  constexpr double shortest = 6;
  const i64 n = entries / 16;
  std::mt19937_64 random;
  std::uniform_real_distribution<double> uniform(1e-6, 1);
  std::normal_distribution<double> distance(0, 2000);
  Builder matrix;
  for (i64 row = 0; row < n; ++row) {
    for (auto left = static_cast<i64>(shortest * std::pow(uniform(random), -0.625)); left > 0;
         --left) {
      matrix.add(modulo(row + static_cast<i64>(distance(random)), n), uniform(random));
    }
    matrix.end_row();
  }
  return matrix.square();
}

SparseMatrix in_precision_of(const Device& device, const SparseMatrix& a) {
  if (device.has_float64()) return a;
  const SparseMatrix single = csr(
      a.to_csr(), a.shape(), {.dtype = is_complex(a.dtype()) ? DType::complex64 : DType::float32});
  return a.is_optimized() ? single.optimize() : single;
}

i64 product_bytes(const SparseMatrix& a, i64 columns) {
  const i64 size = itemsize(a.dtype());
  return a.nnz() * (size + 4) + (a.shape(0) + 1) * 4 + (a.shape(0) + a.shape(1)) * columns * size;
}

}  // namespace sennit::cli

#include "support/matrices.hpp"

#include <algorithm>

namespace sennit::testing {
namespace {

std::vector<Exact> exact_values(const Array& array) {
  const Array host = copy(array).to(Device());
  std::vector<Exact> values(static_cast<std::size_t>(host.size()));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] =
        read_exact(host.dtype(), bytes_of(host) + static_cast<i64>(i) * size_of(host.dtype()));
  }
  return values;
}

long double roundoff(DType type) {
  const DType part = part_of(type);
  return part == DType::float64   ? 0x1p-53
         : part == DType::float32 ? 0x1p-24
         : part == DType::float16 ? 0x1p-11
                                  : 0x1p-8;
}

long double magnitude(Exact z) { return std::abs(z.real()) + std::abs(z.imag()); }

}  // namespace

Array random_values(Random& random, const Dims& shape, DType type) {
  Array values = empty(shape, type, Device());
  std::uniform_real_distribution<double> uniform(-1, 1);
  const double spread = is_floating(type) ? 1 : 9;
  for (i64 i = 0, count = values.size(); i < count; ++i) {
    write_exact(type, {spread * uniform(random), uniform(random)},
                bytes_of(values) + i * size_of(type));
  }
  return values;
}

Csr random_rows(Random& random, const std::vector<i64>& lengths, i64 columns, DType type,
                i64 reach) {
  std::vector<i32> indptr{0};
  std::vector<i32> indices;
  for (const i64 length : lengths) {
    const i64 diagonal = (std::ssize(indptr) - 1) * columns / std::ssize(lengths);
    for (i64 i = 0; i < length; ++i) {
      indices.push_back(static_cast<i32>(between(random, std::max<i64>(diagonal - reach, 0),
                                                 std::min(diagonal + reach, columns - 1))));
    }
    indptr.push_back(static_cast<i32>(indices.size()));
  }
  return {random_values(random, {std::ssize(indices)}, type), asarray(indices), asarray(indptr)};
}

std::vector<i64> random_lengths(Random& random, i64 entries) {
  constexpr std::pair<i64, i64> kinds[] = {{0, 0},   {0, 2},   {5, 5},      {1, 40},
                                           {0, 300}, {32, 32}, {900, 2100}, {4000, 9000}};
  std::vector<i64> lengths;
  for (i64 left = entries; left > 0;) {
    const auto [low, high] = kinds[random() % std::size(kinds)];
    for (const i64 until = left - between(random, 1, entries / 4 + 1);
         left > std::max<i64>(until, 0);) {
      lengths.push_back(std::min(between(random, low, high), left));
      left -= lengths.back() + 1;
    }
  }
  return lengths;
}

::testing::AssertionResult is_product(const Array& result, const Csr& a, Op op, const Array& x,
                                      const Array& old, const MatmulOptions& options) {
  const auto values = exact_values(a.data);
  const auto indices = a.indices.to_vector<i64>();
  const auto indptr = a.indptr.to_vector<i64>();
  const auto factors = exact_values(x);
  const auto actual = exact_values(result);
  const i64 width = x.ndim() == 2 ? x.shape(1) : 1;
  std::vector<Exact> sums(actual.size());
  std::vector<long double> sizes(actual.size());
  std::vector<i64> terms(actual.size());
  for (i64 row = 0; row + 1 < std::ssize(indptr); ++row) {
    for (i64 k = indptr[row]; k < indptr[row + 1]; ++k) {
      const auto [to, from] =
          op == Op::plain ? std::pair(row, indices[k]) : std::pair(indices[k], row);
      const Exact value = op == Op::conjugate_transposed ? std::conj(values[k]) : values[k];
      for (i64 j = 0; j < width; ++j) {
        const Exact term = value * factors[from * width + j];
        sums.at(to * width + j) += term;
        sizes[to * width + j] += magnitude(term);
        ++terms[to * width + j];
      }
    }
  }
  const Exact alpha = to_complex(options.alpha);
  const Exact beta = to_complex(options.beta);
  const auto before = beta != Exact() ? exact_values(old) : std::vector<Exact>(actual.size());
  const DType working = result_type(result_type(a.data.dtype(), x.dtype()), DType::float32);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Exact expected = alpha * sums[i] + beta * before[i];
    const long double size = magnitude(alpha) * sizes[i] + magnitude(beta * before[i]);
    const long double allowed = (terms[i] + 6) * roundoff(working) * size +
                                roundoff(result.dtype()) * magnitude(expected) +
                                (result.dtype() == DType::float16 ? 0x1p-24 : 0);
    if (!(std::abs(actual[i] - expected) <= allowed)) {
      return ::testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not " << expected;
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace sennit::testing

// New arrays.
#pragma once

#include <initializer_list>
#include <iterator>
#include <optional>

#include "sennit/array.hpp"
#include "sennit/copy.hpp"
#include "sennit/interop.hpp"
#include "sennit/scalar.hpp"

namespace sennit {

/// The order of elements in memory: `c` is row-major, and `fortran` is column-major.
enum class Order : std::uint8_t { c, fortran };

SENNIT_API Array empty(const Dims& shape, DType type = DType::float64,
                       const Device& device = default_device(), Order order = Order::c);
SENNIT_API Array zeros(const Dims& shape, DType type = DType::float64,
                       const Device& device = default_device(), Order order = Order::c);
SENNIT_API Array ones(const Dims& shape, DType type = DType::float64,
                      const Device& device = default_device(), Order order = Order::c);

/// If no type is given, the kind of `value` chooses bool, int64, float64 or complex128.
SENNIT_API Array full(const Dims& shape, const Scalar& value, std::optional<DType> type = {},
                      const Device& device = default_device(), Order order = Order::c);

/// These make a row-major array with the shape of `x`, and by default its type and device.
SENNIT_API Array empty_like(const Array& x, std::optional<DType> type = {},
                            const std::optional<Device>& device = {});
SENNIT_API Array full_like(const Array& x, const Scalar& value, std::optional<DType> type = {},
                           const std::optional<Device>& device = {});
inline Array zeros_like(const Array& x, std::optional<DType> type = {},
                        const std::optional<Device>& device = {}) {
  return full_like(x, 0, type, device);
}
inline Array ones_like(const Array& x, std::optional<DType> type = {},
                       const std::optional<Device>& device = {}) {
  return full_like(x, 1, type, device);
}

/// A matrix with ones on the `k`-th diagonal and zeros elsewhere. By default it is square.
SENNIT_API Array eye(std::int64_t n_rows, std::optional<std::int64_t> n_cols = {},
                     std::int64_t k = 0, DType type = DType::float64,
                     const Device& device = default_device());

/// With `xy`, the first two axes of a grid are swapped.
enum class GridIndexing : std::uint8_t { xy, ij };

struct MeshgridOptions {
  GridIndexing indexing = GridIndexing::xy;
  /// If true, each result has length 1 along the other vectors' axes, and broadcasts to the grid.
  bool sparse = false;
};

/// For each vector, a new array that repeats it over the grid that they all span.
SENNIT_API std::vector<Array> meshgrid(const std::vector<Array>& arrays,
                                       const MeshgridOptions& options = {});

/// The values `start, start + step, ...` that come before `stop`. The default type is int64 if all
/// three are integers, and otherwise float64.
SENNIT_API Array arange(const Scalar& start, const Scalar& stop, const Scalar& step = 1,
                        std::optional<DType> type = {}, const Device& device = default_device());
inline Array arange(const Scalar& stop) { return arange(0, stop); }

/// `num` evenly spaced values from `start` to `stop`. If `endpoint` is false, `stop` is left out.
SENNIT_API Array linspace(const Scalar& start, const Scalar& stop, std::int64_t num,
                          std::optional<DType> type = {}, const Device& device = default_device(),
                          bool endpoint = true);

/// A one-dimensional copy of a contiguous container's values. `wrap` shares them instead.
template <class Container>
Array asarray(const Container& values, const Device& device = {}) {
  const Dims shape{static_cast<std::int64_t>(std::size(values))};
  const Array source = wrap(std::data(values), shape);
  return copy(source, empty(shape, source.dtype(), device));
}

template <class T>
Array asarray(std::initializer_list<T> values, const Device& device = {}) {
  return asarray<std::initializer_list<T>>(values, device);
}

}  // namespace sennit

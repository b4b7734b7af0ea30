// New arrays with values in them.
#include "sennit/creation.hpp"

#include "copy/execute.hpp"
#include "core/storage.hpp"
#include "sennit/views.hpp"

namespace sennit {

Array full(const Dims& shape, const Scalar& value, std::optional<DType> type, const Device& device,
           Order order) {
  if (!type) {
    const auto* natural = std::get_if<u64>(&value.value());
    type = natural != nullptr && *natural >> 63 == 0 ? DType::int64 : dtype_of(value);
  }
  const cpu::Element element = cpu::to_element("full", value, *type);
  Array array = empty(shape, *type, device, order);
  copying::fill(array, element);
  return array;
}

Array zeros(const Dims& shape, DType type, const Device& device, Order order) {
  return full(shape, 0, type, device, order);
}

Array ones(const Dims& shape, DType type, const Device& device, Order order) {
  return full(shape, 1, type, device, order);
}

Array empty_like(const Array& x, std::optional<DType> type, const std::optional<Device>& device) {
  return empty(x.shape(), type.value_or(x.dtype()), device.value_or(x.device()));
}

Array full_like(const Array& x, const Scalar& value, std::optional<DType> type,
                const std::optional<Device>& device) {
  return full(x.shape(), value, type.value_or(x.dtype()), device.value_or(x.device()));
}

Array eye(i64 n_rows, std::optional<i64> n_cols, i64 k, DType type, const Device& device) {
  Array matrix = zeros({n_rows, n_cols.value_or(n_rows)}, type, device);
  copying::fill(diagonal(matrix, {.offset = k}), cpu::to_element("eye", 1, type));
  return matrix;
}

std::vector<Array> meshgrid(const std::vector<Array>& arrays, const MeshgridOptions& options) {
  const auto rank = static_cast<int>(arrays.size());
  const bool swaps = options.indexing == GridIndexing::xy && rank >= 2;
  std::vector<Array> grids = arrays;
  for (int i = 0; i < rank; ++i) {
    Dims shape = Dims::filled(rank, 1);
    shape[swaps && i < 2 ? 1 - i : i] = arrays[i].size();
    grids[i] = arrays[i].reshape(shape);
  }
  if (!options.sparse) grids = broadcast_arrays(grids);
  for (Array& grid : grids) grid = copy(grid);
  return grids;
}

}  // namespace sennit

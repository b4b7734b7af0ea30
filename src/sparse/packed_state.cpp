#include "sparse/packed_state.hpp"

#include <atomic>

#include "cpu/threads.hpp"
#include "sparse/indices.hpp"
#include "sparse/pattern.hpp"

namespace sennit::sparse {
namespace {

std::unique_ptr<Packing> pack(const Structure& structure, const Array& values) {
  auto packing = on_cpu(values) ? pack_for_cpu(structure, values.dtype())
                                : pack_for_gpu(structure, values.dtype(), values.device());
  packing->set_values(values);
  return packing;
}

Csr arrays_of(const Packing& packing, const Device& device) {
  const Structure structure = packing.structure();
  return {packing.values().to(device), structure.indices.to(device), structure.indptr.to(device)};
}

std::optional<Array> find_diagonal(const Structure& structure) {
  const i64 rows = structure.indptr.size() - 1;
  if (rows != structure.columns) return std::nullopt;
  const Array places = empty({rows}, structure.indptr.dtype(), Device());
  std::atomic<bool> has_one_each = true;
  const auto search = [&]<class Offset>(const Offset* starts, const auto* columns, Range range) {
    for (i64 row = range.begin; row < range.end && has_one_each; ++row) {
      const auto* end = columns + starts[row + 1];
      const auto* found = std::find(columns + starts[row], end, row);
      if (std::count(found, end, row) != 1) has_one_each = false;
      reinterpret_cast<Offset*>(bytes_of(places))[row] = static_cast<Offset>(found - columns);
    }
  };
  cpu::parallel_ranges(rows, structure.indices.nbytes(), [&](Range range) {
    visit_indices(structure.indptr, [&](const auto* starts) {
      visit_indices(structure.indices,
                    [&](const auto* columns) { search(starts, columns, range); });
    });
  });
  return has_one_each ? std::optional(places) : std::nullopt;
}

}  // namespace

PackedState::PackedState(const Csr& arrays, i64 columns, std::optional<Array> order)
    : PackedState(arrays,
                  Structure{arrays.indptr.to(Device()), arrays.indices.to(Device()), columns},
                  std::move(order)) {}

PackedState::PackedState(const Csr& arrays, const Structure& structure, std::optional<Array> order)
    : SparseState(arrays, structure.columns),
      plain_(pack(structure, arrays.data)),
      order_(std::move(order)),
      diagonal_places_(moved_to(find_diagonal(structure), device)) {}

PackedState::PackedState(const PackedState& other)
    : SparseState(other),
      plain_(other.plain_->clone()),
      order_(other.order_),
      diagonal_places_(other.diagonal_places_) {}

std::optional<Array> PackedState::known_diagonal() {
  if (!diagonal_places_) return std::nullopt;
  return gather(plain_->values(), diagonal_places_);
}

Packing& PackedState::packing(bool transposed) {
  if (!transposed) return *plain_;
  const std::scoped_lock lock(mutex_);
  if (!transposed_) {
    const Structure structure = plain_->structure();
    Pattern pattern(structure.indptr, structure.indices, columns);
    const Pattern& turned = pattern.transposed();
    transposed_order_ = moved_to(turned.positions, device);
    transposed_ =
        pack({turned.indptr, turned.indices, rows}, gather(plain_->values(), transposed_order_));
  }
  return *transposed_;
}

void PackedState::multiply(const Product& product, bool transposed) {
  packing(transposed).multiply(product);
}

Csr PackedState::to_csr(bool transposed) { return arrays_of(packing(transposed), device); }

void PackedState::update_values(const Array& new_values) {
  const Array values = gather(new_values, order_);
  const std::scoped_lock lock(mutex_);
  // What can fail comes first, so that the two packings never disagree.
  const Array turned = transposed_ ? gather(values, transposed_order_) : values;
  plain_->set_values(values);
  if (transposed_) transposed_->set_values(turned);
}

std::shared_ptr<detail::SparseState> PackedState::copy_to(const Device& destination) {
  if (destination == device) return std::make_shared<PackedState>(*this);
  return std::make_shared<PackedState>(arrays_of(*plain_, destination), columns,
                                       moved_to(order_, destination));
}

}  // namespace sennit::sparse

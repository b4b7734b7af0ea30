#include "sparse/packed_state.hpp"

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

}  // namespace

PackedState::PackedState(const Csr& arrays, i64 columns, std::optional<Array> order)
    : SparseState(arrays, columns),
      plain_(pack({arrays.indptr.to(Device()), arrays.indices.to(Device()), columns}, arrays.data)),
      order_(std::move(order)) {}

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
  return std::make_shared<PackedState>(arrays_of(*plain_, destination), columns,
                                       moved_to(order_, destination));
}

}  // namespace sennit::sparse

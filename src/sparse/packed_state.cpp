#include "sparse/packed_state.hpp"

namespace sennit::sparse {
namespace {

std::unique_ptr<Packing> pack(const Structure& structure, const Array& values) {
  auto packing = (on_cpu(values) ? pack_for_cpu : pack_for_gpu)(structure, values.dtype());
  packing->set_values(values);
  return packing;
}

}  // namespace

PackedState::PackedState(const Plain& matrix, Assembly assembly)
    : SparseState(matrix, std::move(assembly)), packing_(pack(*matrix.pattern, matrix.data)) {}

PackedState::PackedState(const PackedState& other)
    : SparseState(other), packing_(other.packing_->clone()) {}

Packing& PackedState::packing(bool transposed) {
  if (!transposed) return *packing_;
  const std::scoped_lock lock(mutex_);
  if (!transposed_) {
    Pattern pattern(packing_->structure(), identity);
    const auto& [transpose, from_ours] = pattern.transposed();
    transposed_order_ = from_ours.order;
    transposed_identity_ = transpose->identity;
    transposed_ = pack(*transpose, in_order(packing_->values(), transposed_order_));
  }
  return *transposed_;
}

void PackedState::multiply(const Product& product, bool transposed) {
  packing(transposed).multiply(product);
}

Plain PackedState::plain(bool transposed) {
  return {pattern(transposed), packing(transposed).values()};
}

std::shared_ptr<Pattern> PackedState::pattern(bool transposed) {
  const Structure structure = packing(transposed).structure();
  return std::make_shared<Pattern>(structure, transposed ? transposed_identity_ : identity);
}

void PackedState::set_values(const Array& values) {
  const std::scoped_lock lock(mutex_);
  // The gather, which can fail, comes first, so that the two packings never disagree.
  const Array transposed_values = transposed_ ? in_order(values, transposed_order_) : values;
  packing_->set_values(values);
  if (transposed_) transposed_->set_values(transposed_values);
}

std::shared_ptr<detail::SparseState> PackedState::copy_to(const Device& destination) {
  if (destination == device) return std::make_shared<PackedState>(*this);
  const Plain matrix = plain(false);
  return std::make_shared<PackedState>(
      Plain{matrix.pattern->to(destination), matrix.data.to(destination)},
      assembly.to(destination));
}

}  // namespace sennit::sparse

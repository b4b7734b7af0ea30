#include "sparse/csr_state.hpp"

#include "sennit/creation.hpp"
#include "sparse/cpu/run.hpp"
#include "sparse/packed_state.hpp"

namespace sennit::sparse {

Array CsrState::values() {
  const std::scoped_lock lock(values_mutex_);
  return values_;
}

void CsrState::multiply(const Product& product, bool transposed) {
  if (on_cpu(product.out))
    return (transposed ? multiply_transposed_on_cpu : multiply_on_cpu)(*pattern_, values(),
                                                                       product);
  Pattern& pattern = transposed ? *pattern_->transposed().pattern : *pattern_;
  const std::optional<Array> positions =
      transposed ? pattern_->transposed().assembly.order : std::nullopt;
  multiply_on_gpu(pattern, positions, values(), product, scratch_);
}

Plain CsrState::plain(bool transposed) {
  if (!transposed) return {pattern_, values()};
  const auto& [pattern, from_ours] = pattern_->transposed();
  return {pattern, from_ours.apply(values(), type)};
}

std::shared_ptr<Pattern> CsrState::pattern(bool transposed) {
  return transposed ? pattern_->transposed().pattern : pattern_;
}

void CsrState::set_values(const Array& new_values) {
  Array destination = borrowed_ ? empty({entries}, type, device) : values();
  copy(new_values, destination);
  // Releasing the old values' owner may run any code, so it happens after the lock is released.
  const std::scoped_lock lock(values_mutex_);
  std::swap(values_, destination);
  borrowed_ = false;
}

std::shared_ptr<detail::SparseState> CsrState::copy_to(const Device& destination) {
  Plain matrix{pattern_, copy(values(), empty({entries}, type, destination))};
  if (destination != device) matrix.pattern = pattern_->to(destination);
  return std::make_shared<CsrState>(matrix, assembly.to(destination));
}

std::shared_ptr<detail::SparseState> CsrState::packed() {
  return std::make_shared<PackedState>(plain(false), assembly);
}

i64 CsrState::nbytes() {
  return values().nbytes() + pattern_->indices.nbytes() + pattern_->indptr.nbytes();
}

}  // namespace sennit::sparse

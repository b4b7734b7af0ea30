#include "sparse/csr_state.hpp"

#include "sennit/creation.hpp"
#include "sparse/cpu/run.hpp"
#include "sparse/indices.hpp"
#include "sparse/packed_state.hpp"

namespace sennit::sparse {

CsrState::CsrState(const Csr& arrays, i64 columns, std::optional<Array> order, bool borrowed,
                   std::shared_ptr<Pattern> shared)
    : SparseState(arrays, columns),
      pattern_(shared ? std::move(shared)
                      : std::make_shared<Pattern>(arrays.indptr, arrays.indices, columns)),
      order_(std::move(order)),
      values_(arrays.data),
      borrowed_(borrowed) {}

Array CsrState::values() {
  const std::scoped_lock lock(values_mutex_);
  return values_;
}

void CsrState::multiply(const Product& product, bool transposed) {
  if (on_cpu(product.out)) return multiply_on_cpu(pattern(transposed), values(), product);
  multiply_on_gpu(pattern(transposed), values(), product, scratch_);
}

Csr CsrState::to_csr(bool transposed) {
  const Pattern& chosen = pattern(transposed);
  return {read_only_view(gather(values(), chosen.positions)), read_only_view(chosen.indices),
          read_only_view(chosen.indptr)};
}

void CsrState::update_values(const Array& new_values) {
  Array destination = borrowed_ ? empty({entries}, type, device) : values();
  copy(gather(new_values, order_), destination);
  // The old values' owner may run any code when it is released, so that happens after the lock.
  const std::scoped_lock lock(values_mutex_);
  std::swap(values_, destination);
  borrowed_ = false;
}

std::shared_ptr<detail::SparseState> CsrState::copy_to(const Device& destination) {
  const Csr arrays{copy(values(), empty({entries}, type, destination)),
                   pattern_->indices.to(destination), pattern_->indptr.to(destination)};
  return std::make_shared<CsrState>(arrays, columns, moved_to(order_, destination), false,
                                    destination == device ? pattern_ : nullptr);
}

std::shared_ptr<detail::SparseState> CsrState::packed() {
  return std::make_shared<PackedState>(Csr{values(), pattern_->indices, pattern_->indptr}, columns,
                                       order_);
}

i64 CsrState::nbytes() {
  return values().nbytes() + pattern_->indices.nbytes() + pattern_->indptr.nbytes();
}

}  // namespace sennit::sparse

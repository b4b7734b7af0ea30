// A matrix that owns a repacked copy of its data.
#pragma once

#include <mutex>

#include "sparse/packing.hpp"
#include "sparse/state.hpp"

namespace sennit::sparse {

class PackedState final : public detail::SparseState {
 public:
  /// The arrays are plain, valid and on one device. For `order`, see CsrState.
  PackedState(const Csr& arrays, i64 columns, std::optional<Array> order);
  /// The same matrix on the same device, with values of its own.
  PackedState(const PackedState& other);

  void multiply(const Product& product, bool transposed) override;
  Csr to_csr(bool transposed) override;
  void update_values(const Array& new_values) override;
  std::shared_ptr<SparseState> copy_to(const Device& destination) override;
  std::shared_ptr<SparseState> packed() override { return copy_to(device); }
  std::optional<Array> exposed_values() override { return std::nullopt; }
  std::optional<Array> known_diagonal() override;
  bool is_packed() const override { return true; }
  i64 nbytes() override { return plain_->nbytes(); }
  std::string describe() override { return plain_->describe(); }

 private:
  PackedState(const Csr& arrays, const Structure& structure, std::optional<Array> order);

  /// The transpose is packed on first use.
  Packing& packing(bool transposed);

  const std::unique_ptr<Packing> plain_;
  const std::optional<Array> order_;
  /// Where each row's diagonal entry is in CSR's order, if each has exactly one. Solvers need it.
  const std::optional<Array> diagonal_places_;

  std::mutex mutex_;
  std::unique_ptr<Packing> transposed_;
  std::optional<Array> transposed_order_;
};

}  // namespace sennit::sparse

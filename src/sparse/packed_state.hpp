// A matrix that owns a repacked copy of its data.
#pragma once

#include <mutex>

#include "sparse/packing.hpp"
#include "sparse/state.hpp"

namespace sennit::sparse {

class PackedState final : public detail::SparseState {
 public:
  PackedState(const Plain& matrix, Assembly assembly);
  /// Copies the values, and shares the structure.
  PackedState(const PackedState& other);

  void multiply(const Product& product, bool transposed) override;
  Plain plain(bool transposed) override;
  std::shared_ptr<Pattern> pattern(bool transposed) override;
  void set_values(const Array& values) override;
  std::shared_ptr<SparseState> copy_to(const Device& destination) override;
  std::shared_ptr<SparseState> packed() override { return copy_to(device); }
  std::optional<Array> exposed_values() override { return std::nullopt; }
  bool is_packed() const override { return true; }
  i64 nbytes() override { return packing_->nbytes(); }
  std::string describe() override { return packing_->describe(); }

 private:
  /// The transpose is packed on first use.
  Packing& packing(bool transposed);

  const std::unique_ptr<Packing> packing_;

  std::mutex mutex_;
  std::unique_ptr<Packing> transposed_;
  std::optional<Array> transposed_order_;
  Identity transposed_identity_;
};

}  // namespace sennit::sparse

// A matrix stored as plain CSR.
#pragma once

#include <atomic>

#include "sparse/gpu/run.hpp"
#include "sparse/state.hpp"

namespace sennit::sparse {

class CsrState final : public detail::SparseState {
 public:
  /// `order` says where each stored value was in the caller's list, if not in the same place.
  /// `borrowed` values are the caller's and are never written: new ones get new storage.
  CsrState(const Csr& arrays, i64 columns, std::optional<Array> order, bool borrowed,
           std::shared_ptr<Pattern> shared = nullptr);

  /// For another matrix with the same indices, which then need not analyse them again.
  const std::shared_ptr<Pattern>& shared_pattern() const { return pattern_; }

  void multiply(const Product& product, bool transposed) override;
  Csr to_csr(bool transposed) override;
  void update_values(const Array& new_values) override;
  std::shared_ptr<SparseState> copy_to(const Device& destination) override;
  std::optional<Array> exposed_values() override { return values(); }
  std::shared_ptr<SparseState> packed() override;
  bool is_packed() const override { return false; }
  i64 nbytes() override;
  std::string describe() override { return "CSR"; }

 private:
  Pattern& pattern(bool transposed) { return transposed ? pattern_->transposed() : *pattern_; }
  Array values();

  const std::shared_ptr<Pattern> pattern_;
  const std::optional<Array> order_;
  Scratch scratch_;

  std::mutex values_mutex_;
  Array values_;
  std::atomic<bool> borrowed_;
};

}  // namespace sennit::sparse

// A matrix stored as plain CSR.
#pragma once

#include <atomic>

#include "sparse/gpu/run.hpp"
#include "sparse/state.hpp"

namespace sennit::sparse {

class CsrState final : public detail::SparseState {
 public:
  /// If the values are `borrowed`, they are the caller's and are never written, so new values get
  /// new storage.
  CsrState(const Plain& matrix, Assembly assembly, bool borrowed = false)
      : SparseState(matrix, std::move(assembly)),
        pattern_(matrix.pattern),
        values_(matrix.data),
        borrowed_(borrowed) {}

  void multiply(const Product& product, bool transposed) override;
  Plain plain(bool transposed) override;
  std::shared_ptr<Pattern> pattern(bool transposed) override;
  void set_values(const Array& new_values) override;
  std::shared_ptr<SparseState> copy_to(const Device& destination) override;
  std::optional<Array> exposed_values() override { return values(); }
  std::shared_ptr<SparseState> packed() override;
  bool is_packed() const override { return false; }
  i64 nbytes() override;
  std::string describe() override { return "CSR"; }

 private:
  Array values();

  const std::shared_ptr<Pattern> pattern_;
  Scratch scratch_;

  std::mutex values_mutex_;
  Array values_;
  std::atomic<bool> borrowed_;
};

}  // namespace sennit::sparse

// What the CPU's products share: their arithmetic, and `x` and `out` in the working type.
#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "core/function_ref.hpp"
#include "cpu/addresses.hpp"
#include "cpu/arithmetic.hpp"
#include "cpu/convert.hpp"
#include "sparse/division.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

using cpu::conjugate;
using cpu::scaled;
using cpu::times;

/// Converts a matrix's stored values to the working type, and conjugates them, a block at a time.
class WorkingValues {
 public:
  WorkingValues(const Array& stored, const Product& product);

  /// The block's values, which stay valid until the next call.
  const std::byte* of(const RowBlock& block);

 private:
  const std::byte* stored_;
  i64 stored_size_;
  DType working_;
  bool conjugates_;
  std::optional<cpu::Converter> convert_;
  std::vector<std::byte> converted_;
};

/// Calls `run` with an equivalent product whose `x` is contiguous and whose `x` and `out` have the
/// working type. They are copied if necessary.
void with_working_operands(const Product& product, FunctionRef<void(const Product&)> run);

/// Calls `visit` with a value of the C++ type for a working type.
template <class Visitor>
void visit_working_type(DType type, Visitor&& visit) {
  switch (type) {
    case DType::float32: return visit(float{});
    case DType::float64: return visit(double{});
    case DType::complex64: return visit(std::complex<float>{});
    default: return visit(std::complex<double>{});
  }
}

}  // namespace sennit::sparse

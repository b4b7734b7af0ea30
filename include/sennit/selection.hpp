// Reading and writing at indices along an axis.
#pragma once

#include <optional>

#include "sennit/expr.hpp"

namespace sennit {

/// What an index outside [-length, length) does. Only `raise` waits for a GPU.
enum class IndexMode : std::uint8_t {
  raise,
  /// It means the nearer end.
  clip,
  /// `take` gives 0 for it, and `put` skips it.
  drop,
};

struct SelectOptions {
  /// May be left out only for a vector.
  std::optional<int> axis = std::nullopt;
  IndexMode mode = IndexMode::raise;
};

/// `x`, with the axis replaced by the shape of `indices`.
SENNIT_API Array take(const Array& x, const Array& indices, const SelectOptions& options = {});
SENNIT_API Array take(const Array& x, const Array& indices, const Output& out,
                      const SelectOptions& options = {});

/// Writes `values` where `take` would read. Of equal indices, the last wins.
SENNIT_API void put(const Output& x, const Array& indices, const Expr& values,
                    const SelectOptions& options = {});

}  // namespace sennit

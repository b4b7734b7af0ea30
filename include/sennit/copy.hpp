// Moving, converting and padding arrays.
#pragma once

#include <optional>
#include <vector>

#include "sennit/array.hpp"
#include "sennit/scalar.hpp"

namespace sennit {

struct CopyOptions {
  /// The result's type, by default the source's. If there is an output, this must be unset or be
  /// the output's type.
  std::optional<DType> dtype = std::nullopt;
  /// Each element of the source is multiplied by this factor.
  double scale = 1;
  /// If this is set, the source and the output are aligned at their first elements instead of being
  /// broadcast. What does not fit is cropped, and the rest of the output gets this value, unscaled.
  std::optional<Scalar> fill = std::nullopt;
};

/// A row-major copy of `src` on its device.
SENNIT_API Array copy(const Array& src, const CopyOptions& options = {});
/// Writes `src` into `out`, which may be any view on any device, and returns `out`.
SENNIT_API Array copy(const Array& src, const Output& out, const CopyOptions& options = {});

/// These modes mean what they do in NumPy's `pad`.
enum class PadMode : std::uint8_t { constant, edge, reflect, symmetric, wrap };

/// The number of elements that are added at each end of an axis.
struct PadWidth {
  std::int64_t before = 0;
  std::int64_t after = before;
};

struct PadOptions {
  PadMode mode = PadMode::constant;
  /// The value that `PadMode::constant` pads with. It is not multiplied by `scale`.
  Scalar value = 0;
  std::optional<DType> dtype = std::nullopt;
  double scale = 1;
};

/// Pads each axis. `widths` has an entry for each axis, as in `{{1, 2}, {0, 3}}`, or one for all.
SENNIT_API Array pad(const Array& src, const std::vector<PadWidth>& widths,
                     const PadOptions& options = {});
SENNIT_API Array pad(const Array& src, const std::vector<PadWidth>& widths, const Output& out,
                     const PadOptions& options = {});

struct JoinOptions {
  int axis = 0;
};

/// Joins arrays along an existing axis, promoting their types.
SENNIT_API Array concat(const std::vector<Array>& arrays, const JoinOptions& options = {});
SENNIT_API Array concat(const std::vector<Array>& arrays, const Output& out,
                        const JoinOptions& options = {});

/// Joins arrays of one shape along a new axis, promoting their types.
SENNIT_API Array stack(const std::vector<Array>& arrays, const JoinOptions& options = {});
SENNIT_API Array stack(const std::vector<Array>& arrays, const Output& out,
                       const JoinOptions& options = {});

}  // namespace sennit

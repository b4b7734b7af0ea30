// Reductions of any expression. Each builds an Expr, so its result stays on the device.
#pragma once

#include <optional>

#include "sennit/expr.hpp"

namespace sennit {

/// The axes that an operation works along, such as `0` or `{0, 2}`. The default is all of them.
struct Axes {
  Axes() = default;
  Axes(int axis) : chosen(Dims{axis}) {}
  Axes(std::initializer_list<std::int64_t> axes) : chosen(axes) {}
  Axes(const Dims& axes) : chosen(axes) {}

  std::optional<Dims> chosen;
};

struct ReduceOptions {
  Axes axis = {};
  bool keepdims = false;
};

struct SumOptions {
  Axes axis = {};
  bool keepdims = false;
  /// The elements are converted to this type first. By default integers widen to 64 bits.
  std::optional<DType> dtype = std::nullopt;
};

struct VarianceOptions {
  Axes axis = {};
  bool keepdims = false;
  /// The sum of squares is divided by the count minus this. It is NumPy's `ddof`.
  double correction = 0;
};

struct NormOptions {
  Axes axis = {};
  bool keepdims = false;
  double ord = 2;
};

struct VecdotOptions {
  int axis = -1;
};

SENNIT_API Expr sum(const Expr& x, const SumOptions& options = {});
SENNIT_API Expr prod(const Expr& x, const SumOptions& options = {});
SENNIT_API Expr min(const Expr& x, const ReduceOptions& options = {});
SENNIT_API Expr max(const Expr& x, const ReduceOptions& options = {});
SENNIT_API Expr mean(const Expr& x, const ReduceOptions& options = {});
SENNIT_API Expr any(const Expr& x, const ReduceOptions& options = {});
SENNIT_API Expr all(const Expr& x, const ReduceOptions& options = {});

/// The position of the first NaN, or else of the first extreme, counted in row-major order over the
/// reduced axes.
SENNIT_API Expr argmin(const Expr& x, const ReduceOptions& options = {});
SENNIT_API Expr argmax(const Expr& x, const ReduceOptions& options = {});

SENNIT_API Expr var(const Expr& x, const VarianceOptions& options = {});
/// The standard deviation. Python calls it `std`, a name that C++ has taken.
SENNIT_API Expr stddev(const Expr& x, const VarianceOptions& options = {});

/// The sum of `conj(x1) * x2` along an axis.
SENNIT_API Expr vecdot(const Expr& x1, const Expr& x2, const VecdotOptions& options = {});
SENNIT_API Expr vector_norm(const Expr& x, const NormOptions& options = {});

}  // namespace sennit

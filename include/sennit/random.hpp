// Random arrays from a counter-based generator, Philox4x32-10. An element depends only on the seed
// and its row-major position.
#pragma once

#include <optional>

#include "sennit/expr.hpp"

namespace sennit::detail {
class Draw;
}

namespace sennit::random {

/// Uniform numbers in [0, 1). Every device gives the same bits.
SENNIT_API Array uniform(const Dims& shape, std::uint64_t seed, DType type = DType::float64,
                         const Device& device = default_device());

/// Normal numbers with mean 0 and variance 1. Devices agree as far as their `log` and `cos` do.
SENNIT_API Array normal(const Dims& shape, std::uint64_t seed, DType type = DType::float64,
                        const Device& device = default_device());

struct DrawOptions {
  /// The result's shape, by default the one that the parameters broadcast to.
  std::optional<Dims> size = std::nullopt;
  DType dtype = DType::float64;
};

struct IntegersOptions {
  Dims size = {};
  DType dtype = DType::int64;
  /// Whether `high` itself may be drawn.
  bool endpoint = false;
};

struct ChoiceOptions {
  Dims size = {};
  bool replace = true;
  /// Each item's probability; by default all are equal. Checking them waits for a GPU.
  std::optional<Array> p = std::nullopt;
  int axis = 0;
};

/// A generator with the interface of NumPy's, though not its numbers. Each draw uses fresh streams
/// of the seed, so its values do not depend on the sizes of earlier draws. Threads may share a
/// generator.
class SENNIT_API Generator {
 public:
  /// The generator continues as one with the same seed would after `draws` draws.
  explicit Generator(std::uint64_t seed, const Device& device = default_device(),
                     std::uint64_t draws = 0)
      : seed_(seed), device_(device), draws_(draws) {}

  std::uint64_t seed() const { return seed_; }
  Device device() const { return device_; }
  std::uint64_t draws() const { return draws_; }

  /// Uniform numbers in [0, 1).
  Array random(const Dims& size = {}, DType type = DType::float64) {
    return uniform(0, 1, {size, type});
  }
  Array standard_normal(const Dims& size = {}, DType type = DType::float64) {
    return normal(0, 1, {size, type});
  }

  /// A parameter is a number, or an array on the generator's device.
  Array uniform(const Expr& low, const Expr& high, const DrawOptions& options = {});
  Array normal(const Expr& loc, const Expr& scale, const DrawOptions& options = {});
  Array lognormal(const Expr& mean, const Expr& sigma, const DrawOptions& options = {});
  Array exponential(const Expr& scale, const DrawOptions& options = {});

  /// Integers in [low, high). Their probabilities are equal to within a part in 2^32.
  Array integers(const Scalar& low, const Scalar& high, const IntegersOptions& options = {});

  /// The numbers below `n`, or the slices of `x` along an axis, in a random order.
  Array permutation(std::int64_t n);
  Array permutation(const Array& x, int axis = 0);
  void shuffle(const Output& x, int axis = 0);

  /// A sample of the numbers below `n`, or of the slices of `a` along an axis.
  Array choice(std::int64_t n, const ChoiceOptions& options = {});
  Array choice(const Array& a, const ChoiceOptions& options = {});

 private:
  friend class detail::Draw;

  std::uint64_t seed_;
  Device device_;
  std::uint64_t draws_;
};

inline Generator default_rng(std::uint64_t seed, const Device& device = default_device()) {
  return Generator(seed, device);
}

}  // namespace sennit::random

// Timing work on a device, and measuring its roof: the speed of a plain copy, against which
// memory-bound work is compared.
#pragma once

#include "core/function_ref.hpp"
#include "core/integers.hpp"
#include "sennit/array.hpp"

namespace sennit::cli {

/// The mean time of many calls after a warm-up. The calls take about `budget` seconds in all.
double seconds_per_call(const Device& device, FunctionRef<void()> call, double budget = 0.03);

/// The fastest plain copy that a device offers: on a GPU the driver's own, and on the CPU the
/// faster of memcpy and streaming stores, on Sennit's threads.
class Roof {
 public:
  explicit Roof(const Device& device, i64 bytes = 256 * MiB);

  /// Bytes read and written per second, measured now.
  double measure() const;
  /// Bytes per second for reading alone, on the CPU, whose cores read more slowly than they copy.
  double measure_reading() const;

 private:
  Array from_;
  Array to_;
};

}  // namespace sennit::cli

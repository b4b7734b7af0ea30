#include "solve/krylov.hpp"

#include <algorithm>

namespace sennit::solving {
namespace {

constexpr i64 longest_batch = 32;

/// The iterations that the last batch's rate needs to reach the target, so that few are wasted.
i64 next_batch(i64 last, double before, double after, double threshold) {
  const double needed =
      static_cast<double>(last) * std::log(threshold / after) / std::log(after / before);
  if (!(needed > 0 && needed < longest_batch)) return longest_batch;
  return std::clamp<i64>(std::lround(needed) + 1, 4, longest_batch);
}

}  // namespace

Log::Log(const Array& like, i64 fields)
    : table_(zeros({longest_batch + 1, fields}, like.dtype(), like.device())),
      threshold_(empty({}, part_of(like.dtype()), like.device())),
      on_host_(empty(table_.shape(), DType::complex128, Device())) {
  for (i64 index = 0; index <= longest_batch; ++index) rows_.push_back(table_[index]);
}

Halt Log::run(Progress& progress, FunctionRef<void(i64)> iterate,
              FunctionRef<Halt(const Complex*)> judge) {
  // Rounded as the device will have it, so that both stop at the same iteration.
  double threshold = progress.target * progress.target;
  if (threshold_.dtype() == DType::float32) threshold = static_cast<float>(threshold);
  copy(threshold, threshold_);
  const auto host_row = [&](i64 index) {
    return on_host_.data<Complex>() + index * table_.shape(1);
  };
  const auto residual = [&](i64 index) { return host_row(index)[squared_residual].real(); };

  for (i64 batch = 8; progress.left() > 0;) {
    batch = on_cpu(table_) ? 1 : std::min(batch, progress.left());
    for (i64 j = 0; j < batch; ++j) iterate(j);
    copy(table_, on_host_);
    for (i64 j = 0; j <= batch; ++j) {
      if (!std::isfinite(residual(j))) return SolveStatus::not_finite;
      if (residual(j) <= threshold) return std::nullopt;
      if (j == batch) break;
      if (const auto failure = judge(host_row(j))) return failure;
      progress.step(std::sqrt(residual(j + 1)));
    }
    copy(row(batch), row(0));
    batch = next_batch(batch, residual(0), residual(batch), threshold);
  }
  return progress.when_spent();
}

}  // namespace sennit::solving

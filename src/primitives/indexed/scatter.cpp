// Choosing how to scatter so that the result does not depend on timing.
#include "primitives/scatter.hpp"

#include "copy/execute.hpp"
#include "primitives/buckets.hpp"
#include "primitives/indexed/reduction.hpp"
#include "primitives/indexed/runs.hpp"
#include "primitives/indexed/walk.hpp"
#include "primitives/search.hpp"
#include "primitives/sort.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"
#include "sennit/reductions.hpp"
#include "sennit/views.hpp"

namespace sennit::primitives {
namespace {

/// A target with up to this many elements costs less to pass over than a launch or two.
constexpr i64 negligible_elements = 64 * KiB;
/// How much larger than the values a target may be, for a copy of it to count as modest scratch.
constexpr i64 modest_ratio = 2;

/// A scatter along the first axis, with a vector of indices and values of the full shape.
struct Scatter {
  Array target;
  Array indices;
  Array values;
  IndexMode mode;

  i64 length() const { return target.shape()[0]; }
  i64 count() const { return indices.size(); }
  bool has_modest_target() const {
    return target.size() <= std::max(modest_ratio * values.size(), negligible_elements);
  }
  Outside unchecked() const { return mode == IndexMode::clip ? Outside::clip : Outside::skip; }
  bool check() const { return allows_all(mode, indices, length()); }

  /// Returns `run(walk)`, for a walk that follows the target's order in memory.
  template <class Run>
  bool with_walk(const Run& run) const {
    return run(Walk(along_axis(target, indices, 0), values, target.strides()));
  }

  void write_distinct() const {
    with_walk([&](const Walk& walk) {
      return (on_cpu(target) ? move_on_cpu : move_on_gpu)(walk, Direction::scatter, unchecked());
    });
  }

  /// Each index's position, or the length for one that is skipped. Returns nothing if the mode does
  /// not allow some index.
  std::optional<Array> sort_keys() const {
    const ResolvedIndices resolved(indices, length());
    const Expr keys =
        astype(mode == IndexMode::drop ? where(resolved.is_inside, resolved.position, length())
                                       : resolved.position,
               index_type(length()));
    if (mode != IndexMode::raise) return keys;
    const std::vector<Array> results = evaluate({keys, all(resolved.is_inside)});
    return results[1].item<bool>() ? std::optional(results[0]) : std::nullopt;
  }

  SortOrder sort_order() const {
    return {.key_bits = bits_below(mode == IndexMode::drop ? length() + 1 : length())};
  }
};

/// Finds the last index that refers to each place, and then gathers those values into the target.
bool replace_by_table(const Scatter& job) {
  const Device device = job.target.device();
  constexpr i32 unwritten = std::numeric_limits<i32>::min();
  const Scatter last_writers{full({job.length()}, unwritten, DType::int32, device), job.indices,
                             job.indices, job.mode};
  const Outside outside = job.mode == IndexMode::raise ? Outside::report : job.unchecked();
  if (!last_writers.with_walk([&](const Walk& walk) {
        return combine_with_atomics(walk, Reduce::max, outside, Terms::positions);
      })) {
    return false;
  }
  return move_on_gpu(
      Walk(along_axis(job.values, last_writers.target, 0), job.target, job.target.strides()),
      Direction::gather, Outside::skip);
}

/// Sorts the indices, and writes only the last of those that are equal.
bool replace_by_sorting(const Scatter& job) {
  const std::optional<Array> keys = job.sort_keys();
  if (!keys) return false;
  const auto [sorted, order] =
      sort_with_positions(*keys, job.sort_order(), index_type(job.count()));
  const Array earlier = sorted.slice(0, {0, -1});
  copy(where(earlier == sorted.slice(0, {1}), job.length(), earlier), earlier);
  Scatter{job.target, sorted, gather(job.values, order), IndexMode::drop}.write_distinct();
  return true;
}

bool replace(const Scatter& job, bool distinct) {
  const bool order_matters = !distinct && job.count() > 1;
  if (order_matters && !on_cpu(job.target) && job.values.strides()[0] != 0) {
    const bool fits_table = job.has_modest_target() && index_type(job.count()) == DType::int32;
    return fits_table ? replace_by_table(job) : replace_by_sorting(job);
  }
  if (!job.check()) return false;
  if (order_matters && on_cpu(job.target)) {
    return job.with_walk(
        [&](const Walk& walk) { return combine_on_cpu(walk, Reduce::replace, job.unchecked()); });
  }
  job.write_distinct();
  return true;
}

/// Brings each place's values together, and reduces them in a fixed order.
bool combine_by_sorting(const Scatter& job, Reduce reduce) {
  const std::optional<Array> keys = job.sort_keys();
  if (!keys) return false;
  Runs runs{job.values, std::nullopt, *keys, false};
  if (job.values.strides()[0] == 0) {
    runs.keys = sort_keys(*keys, job.sort_order());
  } else if (job.values.size() == job.count()) {
    const SortedPairs sorted = sort_pairs(*keys, job.values.reshape({-1}), job.sort_order());
    runs.keys = sorted.keys;
    runs.values = sorted.values.reshape(job.values.shape());
  } else {
    const SortedPairs sorted =
        sort_with_positions(*keys, job.sort_order(), index_type(job.count()));
    runs.keys = sorted.keys;
    runs.order = sorted.values;
  }
  reduce_runs_on_gpu(runs, job.target, reduce);
  return true;
}

bool combine(const Scatter& job, Reduce reduce);

/// Takes only the places that are written out of a large target, combines there, and puts them
/// back.
bool combine_touched_places(const Scatter& job, Reduce reduce) {
  const std::optional<Array> keys = job.sort_keys();
  if (!keys) return false;
  const Array places = sort_keys(*keys, job.sort_order());
  const Array touched = gather(job.target, places);
  // A place may occur several times in `touched`. The values go to its last occurrence, which is
  // the one that wins when `touched` is written back.
  combine({touched, search_sorted(places, *keys, true) - 1, job.values, IndexMode::drop}, reduce);
  return replace({job.target, places, touched, IndexMode::drop}, false);
}

bool combine(const Scatter& job, Reduce reduce) {
  const bool cpu = on_cpu(job.target);
  const DType type = combining_type(job.target.dtype());
  const bool widens = type != job.target.dtype();
  if (!cpu && !has_atomics(type, reduce)) return combine_by_sorting(job, reduce);
  if (widens && !job.has_modest_target())
    return cpu ? combine_touched_places(job, reduce) : combine_by_sorting(job, reduce);

  // A small target is cheaper to copy and throw away than the indices are to check beforehand.
  const bool raises = job.mode == IndexMode::raise;
  const bool on_copy = widens || (raises && 2 * job.target.nbytes() <= job.indices.nbytes());
  if (!on_copy && !job.check()) return false;
  Scatter ready = job;
  if (on_copy)
    ready.target = copy(job.target, copying::empty_like(job.target, type, job.target.device()));
  if (cpu && job.values.dtype() != type) {
    ready.values = broadcast_to(copy(copying::distinct_elements(job.values), {.dtype = type}),
                                job.values.shape());
  }
  const Outside outside = on_copy && raises ? Outside::report : job.unchecked();
  const bool allowed = ready.with_walk([&](const Walk& walk) {
    return cpu ? combine_on_cpu(walk, reduce, outside)
               : combine_with_atomics(walk, reduce, outside);
  });
  if (allowed && on_copy) copy(ready.target, job.target);
  return allowed;
}

}  // namespace

bool scatter(const Array& target, const Array& indices, const Array& values,
             const ScatterOptions& options) {
  const int axis = options.axis;
  const Dims written = along_axis(target, indices, axis).start.shape();
  if (target.size() == 0 || indices.size() == 0)
    return allows_all(options.mode, indices, target.shape()[axis]);

  Dims flattened = target.shape();
  flattened[axis] = indices.size();
  Scatter job{moveaxis(target, axis, 0), indices.reshape({-1}),
              moveaxis(broadcast_to(values, written).reshape(flattened), axis, 0), options.mode};
  // The back ends find the indexed axis by the indices' non-zero stride, so broadcast indices are
  // copied.
  if (job.indices.strides()[0] == 0) job.indices = copy(job.indices);
  if (options.reduce == Reduce::replace) return replace(job, options.distinct);
  return combine(job, reduction_for(target.dtype(), options.reduce));
}

}  // namespace sennit::primitives

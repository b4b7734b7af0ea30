// Planning tiles.cl: choosing a box, laying it out in shared memory, and ordering the boxes.
#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "copy/gpu/plan.hpp"

namespace sennit::copying {
namespace {

constexpr i64 sector_bytes = SECTOR_BYTES;
constexpr i64 line_bytes = 128;
constexpr i64 most_slots_per_run = 64;

bool wants_tiles(const Move& move, const gpu::Limits& limits) {
  if (!is_large_permutation(move, limits)) return false;
  const int fastest = move.fastest_src_axis();
  const i64 step = std::abs(move.src.strides[fastest]);
  if (step == 0 || step > chunk_bytes) return false;
  return fastest != move.inner() || move.shape.back() * std::min(step, move.out_size()) < 256;
}

/// Returns a tile length of at most `limit`, such that the tiles cover `length` with little
/// overlap. Given room, a tile is a multiple of `unit` bytes, at `step_bytes` for each position.
i64 even_extent(i64 length, i64 limit, i64 step_bytes, i64 unit) {
  const auto steps_in = [&](i64 bytes) { return bytes / std::gcd(bytes, step_bytes); };
  if (unit > 1 && length >= 8 * limit && steps_in(line_bytes) <= limit) unit = line_bytes;
  const i64 multiple = steps_in(unit) <= limit ? steps_in(unit) : 1;
  return even_part(length, limit, multiple);
}

/// Makes boxes (tile shapes) that have contiguous runs in both the source and the output.
class BoxMaker {
 public:
  explicit BoxMaker(const Move& move)
      : move_(move), out_order_(reversed(memory_order(move.out.strides))) {
    for (const i64 axis : reversed(memory_order(move.src.strides))) {
      if (move.src.strides[axis] != 0) src_order_.push_back(axis);
    }
  }

  /// Makes a box of at most `budget` elements. It grows to `out_share` along the output's runs,
  /// then along the source's, and then along the output's again with whatever is left.
  Dims make(i64 out_share, i64 budget, i64 unit) const {
    Dims box = Dims::filled(move_.rank(), 1);
    grow(box, out_order_, move_.out_size(), std::min(out_share, budget), unit);
    grow(box, src_order_, move_.src_size(), budget, unit);
    grow(box, out_order_, move_.out_size(), budget, unit);
    return box;
  }

 private:
  void grow(Dims& box, const Dims& order, i64 step_bytes, i64 budget, i64 unit) const {
    for (const i64 axis : order) {
      const i64 length = move_.shape[axis];
      if (box[axis] < length) {
        box[axis] = std::max(
            box[axis], even_extent(length, budget / (product(box) / box[axis]), step_bytes, unit));
      }
      if (box[axis] < length) return;
      step_bytes *= length;
    }
  }

  const Move& move_;
  Dims out_order_;
  Dims src_order_;
};

/// Lays one box out for the kernel. Each step returns false if the box does not fit.
class BoxLayout {
 public:
  BoxLayout(const Move& move, const Dims& box, TilePlan& plan)
      : move_(move), box_(box), variant_(plan.variant), arguments_(plan.arguments) {}

  /// Estimates the whole copy's time, after `make`. The weights are in bytes moved, and were fitted
  /// to the times of 7,000 boxes on an H100.
  double cost() const {
    constexpr i64 per_tile = 2000;
    constexpr i64 per_round_of_stores = 3000;
    constexpr i64 per_source_run = 160;
    constexpr i64 per_run_on_sectors = 200;
    constexpr i64 per_run_off_sectors = 600;
    constexpr i64 per_unaligned_run = 1000;

    int axis = move_.inner();
    i64 run = box_[axis];
    while (axis > 0 && move_.out.strides[axis - 1] == run * move_.out.strides.back())
      run *= box_[--axis];
    const bool on_sectors =
        (move_.out.offset | run_distances(move_.out, ~0U << axis)) % sector_bytes == 0;
    const i64 threads = i64{1} << variant_.common.log_threads;
    const i64 rounds = ceil_div(arguments_.out_runs, threads / arguments_.slots_per_run.value);
    const i64 reading = arguments_.src_runs * (src_run_bytes_ + per_source_run);
    const i64 per_output_run = on_sectors ? per_run_on_sectors : per_run_off_sectors;
    const i64 writing = product(box_) / run * (run * move_.out_size() + per_output_run) +
                        (variant_.common.out_aligned ? 0 : arguments_.out_runs * per_unaligned_run);
    auto cost = static_cast<double>(per_tile + reading + writing + per_round_of_stores * rounds);
    int cut_axes = 0;
    for (axis = 0; axis < move_.rank(); ++axis) {
      cost *= static_cast<double>(ceil_div(move_.shape[axis], box_[axis]));
      // Each cut axis past MAX_TILE_AXES doubles the launches.
      if (box_[axis] < move_.shape[axis] && ++cut_axes > MAX_TILE_AXES) cost *= 2;
    }
    return cost;
  }

  bool make() {
    find_source_run();
    find_output_run();
    return stage_source_runs() && describe_output_runs();
  }

 private:
  /// Finds the axes along which the box's source elements are so close that the gaps are read too.
  void find_source_run() {
    staged_ = Dims::filled(move_.rank(), 0);
    src_run_bytes_ = move_.src_size();
    for (const i64 axis : reversed(memory_order(move_.src.strides))) {
      if (box_[axis] == 1) continue;
      const i64 stride = move_.src.strides[axis];
      if (std::abs(stride) > src_run_bytes_ + std::max(chunk_bytes, src_run_bytes_ / 8)) break;
      in_src_run_ |= 1U << axis;
      staged_[axis] = stride;
      src_run_bytes_ += (box_[axis] - 1) * std::abs(stride);
      src_lead_ += (box_[axis] - 1) * std::max<i64>(-stride, 0);
    }
  }

  /// Finds the innermost axes that are contiguous in the output. The outermost of them may be cut
  /// into pieces.
  void find_output_run() {
    const i64 step = move_.out.strides.back();
    // Along a short axis, longer vectors would give neighbouring threads bank conflicts.
    const i64 most = box_.back() >= 16 ? 8 : 4;
    vector_ = step == move_.out_size() ? std::min(chunk_bytes / step, most) : 1;
    const i64 longest =
        std::min(most_slots_per_run, (i64{1} << variant_.common.log_threads) - 1) * vector_;
    for (run_axis_ = move_.inner();; --run_axis_) {
      const i64 extent = box_[run_axis_];
      piece_ = even_extent(extent, longest / run_step_, run_step_ * move_.out_size(), sector_bytes);
      const i64 length = run_step_ * extent;
      if (run_axis_ == 0 || 2 * length > longest ||
          move_.out.strides[run_axis_ - 1] != length * step)
        return;
      run_step_ = length;
    }
  }

  /// Returns the bitwise or of all the distances between runs on one side, in this tile and others.
  i64 run_distances(const Placement& side, u32 run_axes) const {
    i64 bits = 0;
    for (int axis = 0; axis < move_.rank(); ++axis) {
      const i64 stride = side.strides[axis];
      if ((run_axes >> axis & 1) == 0) bits |= stride;
      if (box_[axis] < move_.shape[axis]) bits |= box_[axis] * stride | move_.shape[axis] * stride;
    }
    return bits;
  }

  bool add_digit(Digit* digits, u8& rank, int axis, i64 extent, i64 stride) const {
    if (extent == 1) return true;
    if (rank == MAX_DIGITS) return false;
    digits[rank++] = {stride, static_cast<u32>(ceil_div(i64{1} << 32, extent)),
                      static_cast<u16>(extent), static_cast<i16>(staged_[axis] / move_.src_size())};
    return true;
  }

  bool stage_source_runs() {
    const i64 distances = run_distances(move_.src, in_src_run_) | chunk_bytes;
    const i64 granule = distances & -distances;
    const i64 most_lead = chunk_bytes - granule + (move_.src.offset - src_lead_) % granule;
    const i64 chunks = ceil_div(most_lead + src_run_bytes_, chunk_bytes);
    const int inner = move_.inner();
    arguments_.skewed = (in_src_run_ >> inner & 1) == 0 && box_[inner] > vector_ &&
                        (run_axis_ < inner || piece_ == box_[inner]) &&
                        vector_ * move_.src_size() > 4;
    i64 runs = 1;
    // A run's first chunk starts up to `most_lead` early, and must not reach into the run before.
    i64 used = granule == chunk_bytes ? chunks * chunk_bytes : src_run_bytes_ + most_lead;
    for (int axis = inner; axis >= 0; --axis) {
      if ((in_src_run_ >> axis & 1) != 0 || box_[axis] == 1) continue;
      const i64 stride = move_.src.strides[axis];
      staged_[axis] = used + modulo(stride - used, chunk_bytes);
      const bool skewed = axis == inner && arguments_.skewed != 0;
      // Rows a vector apart must be an odd number of chunks apart, to fall in different banks.
      if (!skewed && staged_[axis] % (2 * chunk_bytes) == 0) staged_[axis] += chunk_bytes;
      used += (box_[axis] - 1) * staged_[axis] +
              (skewed ? (box_[axis] - 1) / vector_ * chunk_bytes : 0);
      runs *= box_[axis];
      if (!add_digit(arguments_.src_digits, arguments_.src_rank, axis, box_[axis], stride))
        return false;
    }
    arguments_.chunks_per_run = gpu::make_divisor(chunks);
    arguments_.src_runs = static_cast<u16>(runs);
    arguments_.src_run_bytes = static_cast<u16>(src_run_bytes_);
    arguments_.src_lead = static_cast<u16>(src_lead_);
    return runs <= MAX_RUNS &&
           runs * chunks <= i64{variant_.loads} << variant_.common.log_threads &&
           used + chunk_bytes <=
               std::min(variant_.stage_chunks() * chunk_bytes, 32 * KiB * move_.src_size());
  }

  bool describe_output_runs() {
    const i64 extent = box_[run_axis_];
    const i64 pieces = ceil_div(extent, piece_);
    const i64 length = run_step_ * piece_;
    i64 runs = pieces;
    for (int axis = move_.inner(); axis >= 0; --axis) {
      const bool in_run = axis >= run_axis_;
      if (!add_digit(in_run ? arguments_.column_digits : arguments_.out_digits,
                     in_run ? arguments_.column_rank : arguments_.out_rank, axis,
                     axis == run_axis_ ? piece_ : box_[axis], move_.out.strides[axis])) {
        return false;
      }
      if (!in_run) runs *= box_[axis];
    }
    const i64 bits = move_.out.offset | run_distances(move_.out, ~0U << run_axis_) |
                     (length | extent * run_step_) * move_.out_size();
    const bool aligned = bits % (vector_ * move_.out_size()) == 0;
    variant_.common.vector = static_cast<u8>(vector_);
    variant_.common.out_aligned = aligned;
    arguments_.out_step = move_.out.strides.back();
    arguments_.slots_per_run =
        gpu::make_divisor(ceil_div(length + (aligned ? 0 : vector_ - 1), vector_));
    arguments_.pieces = gpu::make_divisor(pieces);
    arguments_.piece_step = static_cast<u16>(piece_);
    arguments_.piece_last = static_cast<u16>(extent - piece_);
    arguments_.piece_stride = static_cast<u16>(run_step_);
    arguments_.piece_staged = static_cast<i16>(staged_[run_axis_] / move_.src_size());
    arguments_.out_runs = static_cast<u16>(runs);
    arguments_.out_run_length = static_cast<u16>(length);
    return runs <= MAX_RUNS;
  }

  const Move& move_;
  const Dims& box_;
  TileVariant& variant_;
  TileArguments& arguments_;

  /// Each axis's stride in shared memory, in bytes.
  Dims staged_;
  u32 in_src_run_ = 0;
  i64 src_run_bytes_ = 0;
  i64 src_lead_ = 0;

  i64 vector_ = 1;
  /// An output run is `piece_` positions of this axis, each of `run_step_` elements.
  int run_axis_ = 0;
  i64 run_step_ = 1;
  i64 piece_ = 1;
};

/// Returns the axes that have several tiles, fastest first. Tiles that run together should be
/// neighbours on both sides, so it takes the innermost axis of each side in turn.
Dims tile_order(const Move& move, const Dims& box) {
  Dims order;
  const auto take_nearest = [&](const Placement& side) {
    for (const i64 axis : reversed(memory_order(side.strides))) {
      if (box[axis] == move.shape[axis] || std::ranges::count(order, axis) > 0) continue;
      order.push_back(axis);
      return true;
    }
    return false;
  };
  while (take_nearest(move.out)) take_nearest(move.src);
  return order;
}

struct Candidate {
  Dims box;
  TilePlan plan;
  double cost;
};

/// Makes the largest box that the kernel can hold, of at most `budget` elements. A box's padding is
/// known only once it is laid out, so the budget shrinks until one fits.
std::optional<Candidate> fit_box(const Move& move, const TilePlan& blank, i64 budget,
                                 FunctionRef<Dims(i64)> make_box) {
  while (budget >= i64{1} << blank.variant.common.log_threads) {
    Candidate candidate{make_box(budget), blank, 0};
    if (BoxLayout layout(move, candidate.box, candidate.plan); layout.make()) {
      candidate.cost = layout.cost();
      return candidate;
    }
    budget = product(candidate.box) * 9 / 10;
  }
  return std::nullopt;
}

/// Tries more shapes the longer the copy will take, so that planning stays a small part of it.
std::optional<Candidate> search_boxes(const Move& move, const TilePlan& blank) {
  // A stretch is the length of the output's runs, relative to those of a square tile. The stretches
  // most likely to win come first.
  constexpr double stretches[] = {1, 2, 4, 1.4, 2.8, 0.7, 8, 0.5, 32, 200};
  const i64 size = std::max(move.src_size(), move.out_size() / 4);
  const i64 budget = (blank.variant.loads * chunk_bytes << blank.variant.common.log_threads) / size;
  const BoxMaker boxes(move);
  std::optional<Candidate> best;
  constexpr i64 traffic_per_try = 16 * MiB;
  i64 tries = 1 + move.traffic() / traffic_per_try;
  for (const double stretch : stretches) {
    for (const i64 unit : {sector_bytes, i64{1}}) {
      if (best && --tries <= 0) return best;
      const auto share = static_cast<i64>(stretch * std::sqrt(budget));
      auto next =
          fit_box(move, blank, budget, [&](i64 most) { return boxes.make(share, most, unit); });
      if (next && (!best || next->cost < best->cost)) best = std::move(next);
    }
  }
  return best;
}

/// Caches the latest searches, since each takes tens of microseconds and programs repeat copies.
std::optional<Candidate> choose_box(const Move& move, const TilePlan& blank) {
  constexpr std::size_t most_cached_boxes = 16;
  using Key = std::tuple<Dims, Dims, Dims, std::array<i64, 6>>;
  thread_local std::deque<std::pair<Key, Dims>> recent;
  Key key{move.shape,
          move.src.strides,
          move.out.strides,
          {move.src.offset % line_bytes, move.out.offset % line_bytes, move.src_size(),
           move.out_size(), blank.variant.loads, blank.variant.common.log_threads}};
  for (const auto& known : recent) {
    if (known.first == key)
      return fit_box(move, blank, max_bytes, [&](i64) { return known.second; });
  }
  std::optional<Candidate> best = search_boxes(move, blank);
  if (best) recent.emplace_front(std::move(key), best->box);
  if (recent.size() > most_cached_boxes) recent.pop_back();
  return best;
}

}  // namespace

std::variant<std::monostate, TilePlan, Cut> plan_tiles(const Move& move,
                                                       const gpu::Limits& limits) {
  if (!wants_tiles(move, limits)) return {};
  TilePlan blank{};
  describe_ends(move, limits, blank.variant.common, blank.arguments.ends);
  blank.variant.loads = static_cast<u8>(
      limits.shared_bytes >= 48 * KiB && !blank.variant.common.wide_indices ? 5 : 4);
  std::optional<Candidate> best = choose_box(move, blank);
  if (!best) return {};

  auto& [box, plan, cost] = *best;
  const Dims order = tile_order(move, box);
  if (order.size() > MAX_TILE_AXES) return Cut{static_cast<int>(order.back())};
  plan.groups = 1;
  for (const i64 axis : order) {
    const i64 tiles = ceil_div(move.shape[axis], box[axis]);
    plan.groups *= tiles;
    if (move.shape[axis] > i64{1} << 30) return Cut{static_cast<int>(axis)};
    if (plan.groups > limits.max_groups) return Cut{static_cast<int>(order.back())};
    plan.arguments.axes[plan.arguments.tile_rank++] = {
        move.src.strides[axis],
        move.out.strides[axis],
        gpu::make_divisor(tiles),
        static_cast<u32>(box[axis]),
        static_cast<u32>(move.shape[axis] - box[axis]),
        0};
  }
  return plan;
}

}  // namespace sennit::copying

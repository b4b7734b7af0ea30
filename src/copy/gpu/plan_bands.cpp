// Planning bands.cl.
#include "copy/gpu/plan.hpp"

namespace sennit::copying {

std::optional<BandPlan> plan_bands(const Move& given, const gpu::Limits& limits) {
  const i64 size = given.out_size();
  const int across = given.fastest_src_axis();
  if (size > 2 || given.src_size() < size || !is_large_permutation(given, limits) ||
      given.rank() > MAX_BAND_AXES + 1 || limits.threads < 4 * SECTOR_BYTES ||
      std::abs(given.src.strides[across]) != given.src_size() ||
      given.shape[across] * given.src_size() < 2 * SECTOR_BYTES) {
    return std::nullopt;
  }
  Move move = given;
  read_upwards(move, across);
  int outermost = move.rank();
  i64 rows = 1;
  while (outermost - 1 > across && move.out.strides[outermost - 1] == rows * size)
    rows *= move.shape[--outermost];
  i64 run_starts = move.out.offset | rows * size;
  for (int axis = 0; axis < outermost; ++axis) run_starts |= move.out.strides[axis];
  // Shorter runs are better left to tiles, which join those that follow each other.
  if (rows < limits.threads || run_starts % SECTOR_BYTES == 0) return std::nullopt;

  BandPlan plan{};
  auto& [variant, arguments, groups] = plan;
  describe_ends(move, limits, variant.common, arguments.ends);
  variant.common.vector = static_cast<u8>(16 / size);
  variant.loads = static_cast<u8>(limits.shared_bytes >= 48 * KiB ? 8 : 4);
  const i64 columns = move.shape[across];
  const i64 strips = ceil_div(columns, variant.loads * 16 / move.src_size());
  const i64 overlap = SECTOR_BYTES / size;
  const i64 bands = ceil_div(rows - overlap, limits.threads - overlap);
  groups = product(move.shape) / (rows * columns) * bands * strips;
  if (groups > limits.max_groups || std::max(rows, columns) > i64{1} << 30) return std::nullopt;

  arguments.column_stride = move.out.strides[across];
  arguments.rows = static_cast<u32>(rows);
  arguments.columns = static_cast<u32>(columns);
  arguments.strip_columns = static_cast<u32>(ceil_div(columns, strips));
  arguments.bands = gpu::make_divisor(bands);
  arguments.strips = gpu::make_divisor(strips);
  // Neighbouring bands and strips both share source bytes, so the shorter axis varies fastest.
  arguments.bands_first = bands <= strips ? 1 : 0;
  arguments.row_rank = static_cast<u32>(move.rank() - outermost);
  for (int axis = move.inner(); axis >= 0; --axis) {
    if (axis == across) continue;
    arguments.axes[arguments.rank++] = {move.src.strides[axis], move.out.strides[axis],
                                        gpu::make_divisor(move.shape[axis]), 0};
  }
  return plan;
}

}  // namespace sennit::copying

// Copying rows too short to be worth a call each, such as pixels. A list of byte shuffles, made
// once for a few rows, reverses, skips and pads them all.
#include "copy/cpu/cursor.hpp"
#include "copy/cpu/paths.hpp"
#include "copy/cpu/writer.hpp"
#include "cpu/threads.hpp"

namespace sennit::copying {
namespace {

constexpr i64 window = 16;
constexpr u8 pick_zero = 0x80;
constexpr i64 longest_row = 192;
// Rows are taken together until they fill a few shuffles, so that little of the last is wasted.
constexpr i64 group_bytes = 96;
constexpr i64 batch_bytes = KiB;

/// Returns the source offset of each output element in `rows` rows, or nothing for the fill value.
std::vector<std::optional<i64>> source_offsets(const Move& move, i64 rows) {
  const int inner = move.inner();
  std::vector<std::optional<i64>> offsets;
  for (i64 row = 0; row < rows; ++row) {
    for (i64 column = 0; column < move.shape[inner]; ++column) {
      const i64 position = move.src_position(inner, column);
      offsets.emplace_back();
      if (position >= 0) {
        offsets.back() = row * move.src.strides[inner - 1] + position * move.src.strides[inner];
      }
    }
  }
  return offsets;
}

/// Makes the shuffle steps, each with as many elements as one 16-byte load reaches. No load reads
/// outside the source bytes `span`.
std::vector<ShuffleStep> make_steps(std::span<const std::optional<i64>> offsets, i64 size,
                                    Range span) {
  std::vector<ShuffleStep> steps;
  for (i64 first = 0, end = 0; first < std::ssize(offsets); first = end) {
    Range reach{span.end, span.begin};
    for (; end < std::ssize(offsets) && (end - first) * size < window; ++end) {
      const std::optional<i64>& offset = offsets[end];
      if (!offset) continue;
      const Range wider{std::min(reach.begin, *offset), std::max(reach.end, *offset + size)};
      if (wider.size() > window) break;
      reach = wider;
    }
    ShuffleStep& step =
        steps.emplace_back(ShuffleStep{std::min(reach.begin, span.end - window), first * size, {}});
    for (i64 byte = 0; byte < (end - first) * size; ++byte) {
      const std::optional<i64>& offset = offsets[first + byte / size];
      step.picks[byte] =
          offset ? static_cast<u8>(*offset + byte % size - step.src_offset) : pick_zero;
    }
  }
  return steps;
}

class ShortRowCopier {
 public:
  ShortRowCopier(const Move& move, const Shuffle& shuffle, bool streaming)
      : move_(move),
        shuffle_(shuffle),
        writer_(move, streaming),
        length_(move.shape.back()),
        src_pitch_(move.src.strides[move.inner() - 1]),
        out_pitch_(move.out.strides[move.inner() - 1]) {
    // The shuffles leave zeros in a constant border, which often convert to the fill value already.
    const cpu::Element zero{};
    cpu::Element converted_zero{};
    writer_.converter()(zero.data(), converted_zero.data(), 1);
    patches_border_ = move.is_padded(move.inner()) && move.padding.mode == PadMode::constant &&
                      converted_zero != move.padding.fill;
  }

  /// `rows` must be at least the number that one shuffle takes.
  void copy(const std::byte* src, std::byte* out, i64 rows) {
    gather(src, rows);
    std::byte* elements = gathered_;
    if (!move_.conversion.is_identity()) {
      writer_.converter()(gathered_, converted_, rows * length_);
      elements = converted_;
    }
    if (patches_border_) patch_border(elements, rows);
    if (out_pitch_ == length_ * move_.out.strides.back()) {
      return writer_.store(out, elements, rows * length_);
    }
    for (i64 row = 0; row < rows; ++row) {
      writer_.store(out + row * out_pitch_, elements + row * length_ * move_.out_size(), length_);
    }
  }

 private:
  void gather(const std::byte* src, i64 rows) {
    const i64 group = shuffle_.rows;
    const i64 pitch = length_ * move_.src_size();
    if (move_.padded == 0 && move_.src.strides.back() == move_.src_size() && pitch >= window)
      return kernels_for(1).pack_rows(src, src_pitch_, gathered_, pitch, rows);
    const auto shuffle = kernels_for(1).shuffle;
    shuffle(shuffle_.steps, src, group * src_pitch_, gathered_, group * pitch, rows / group);
    if (rows % group == 0) return;
    const i64 last = rows - group;
    shuffle(shuffle_.steps, src + last * src_pitch_, 0, gathered_ + last * pitch, 0, 1);
  }

  void patch_border(std::byte* elements, i64 rows) const {
    const i64 size = move_.out_size();
    for (i64 column = 0; column < length_; ++column) {
      if (move_.src_position(move_.inner(), column) >= 0) continue;
      kernels_for(size).copy_strided(move_.padding.fill.data(), 0, elements + column * size,
                                     length_ * size, rows);
    }
  }

  const Move& move_;
  const Shuffle& shuffle_;
  Writer writer_;
  i64 length_;
  i64 src_pitch_;
  i64 out_pitch_;
  bool patches_border_;
  alignas(cpu::cache_line) std::byte gathered_[2 * batch_bytes + overshoot];
  alignas(cpu::cache_line) std::byte converted_[2 * batch_bytes];
};

i64 row_bytes(const Move& move) {
  return move.shape.back() * std::max(move.src_size(), move.out_size());
}

}  // namespace

std::optional<Shuffle> plan_shuffle(const Move& move) {
  const int inner = move.inner();
  if (inner == 0 || !move.has_source || row_bytes(move) > longest_row) return std::nullopt;
  if (move.padded != 0 && move.padded != 1U << inner) return std::nullopt;
  const i64 rows = std::min(ceil_div(group_bytes, row_bytes(move)), move.shape[inner - 1]);
  // Making the steps costs about as much as they save on this many rows.
  constexpr i64 least_rows = 128;
  if (move.shape[inner - 1] < 4 || product(move.shape) < least_rows * move.shape[inner]) {
    return std::nullopt;
  }
  const Range span =
      byte_span({rows, move.src_length(inner)},
                {0, {move.src.strides[inner - 1], move.src.strides[inner]}}, move.src_size());
  if (span.size() < window) return std::nullopt;
  return Shuffle{rows, make_steps(source_offsets(move, rows), move.src_size(), span)};
}

void copy_short_rows(const Move& move, const Shuffle& shuffle, bool streaming) {
  const int row_axis = move.inner() - 1;
  const i64 rows = move.shape[row_axis];
  const i64 src_pitch = move.src.strides[row_axis];
  const i64 batch = round_down(batch_bytes / row_bytes(move), shuffle.rows);
  // The last batch of a plane also takes the remainder, so none is shorter than a group.
  const i64 batches = std::max<i64>(rows / batch, 1);
  const i64 planes = product(move.shape) / (rows * move.shape.back());

  cpu::parallel_ranges(planes * batches, move.traffic(), [&](Range range) {
    ShortRowCopier copier(move, shuffle, streaming);
    Cursor plane(move, axes_down_from(row_axis - 1), range.begin / batches);
    for (i64 i = range.begin, index = i % batches; i < range.end; ++i) {
      const i64 first = index * batch;
      const std::byte* src = at_address(move.src.offset + plane.src() + first * src_pitch);
      if (streaming && src_pitch > 0 && src_pitch <= 2 * longest_row) {
        constexpr i64 batches_ahead = 12;
        cpu::prefetch(cpu::address_of(src, batches_ahead * batch * src_pitch), batch * src_pitch);
      }
      copier.copy(src,
                  at_address(move.out.offset + plane.out() + first * move.out.strides[row_axis]),
                  ++index < batches ? batch : rows - first);
      if (index == batches) {
        index = 0;
        plane.advance();
      }
    }
  });
}

}  // namespace sennit::copying

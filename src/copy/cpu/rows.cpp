// Copying row by row.
#include "copy/cpu/cursor.hpp"
#include "copy/cpu/paths.hpp"
#include "copy/cpu/writer.hpp"
#include "cpu/threads.hpp"

namespace sennit::copying {
namespace {

constexpr i64 buffer_bytes = 512;
constexpr i64 short_row_bytes = 4 * KiB;
// Only this much of each upcoming row is prefetched. The hardware's prefetcher takes over within a
// row, but cannot guess where the next one starts.
constexpr i64 prefetched_row_bytes = 4 * KiB;

class RowCopier {
 public:
  RowCopier(const Move& move, bool streaming)
      : move_(move),
        writer_(move, streaming),
        kernels_(kernels_for(move.src_size())),
        inner_(move.inner()),
        src_size_(move.src_size()),
        src_step_(move.src.strides.back()),
        out_step_(move.out.strides.back()),
        inside_{move.before(inner_), move.before(inner_) + move.src_length(inner_)},
        prefetches_(streaming && std::abs(src_step_) <= cpu::cache_line &&
                    move.src_length(inner_) * std::abs(src_step_) >= stream_prefetch_distance) {
    const i64 length = move.shape[inner_];
    const bool is_whole = inside_.begin >= 0 && inside_.end <= length;
    if (!move.is_padded(inner_) || move.padding.mode == PadMode::constant || !is_whole ||
        src_step_ != src_size_ || length * src_size_ > short_row_bytes)
      return;
    for (const Range border : {Range{0, inside_.begin}, Range{inside_.end, length}}) {
      for (i64 column = border.begin; column < border.end; ++column)
        repeated_.emplace_back(column * src_size_, move.src_position(inner_, column) * src_size_);
    }
  }

  void copy(const Cursor& row, Range columns) {
    std::byte* out = at_address(move_.out.offset + row.out());
    if (!move_.has_source || row.in_border()) return fill(out, columns);
    const std::byte* src = at_address(move_.src.offset + row.src());
    if (!repeated_.empty()) return copy_with_borders(out, src, columns);
    const i64 begin = std::clamp(inside_.begin, columns.begin, columns.end);
    const i64 end = std::clamp(inside_.end, begin, columns.end);
    if (columns.begin < begin) copy_border(out, src, {columns.begin, begin});
    if (begin < end) {
      copy_run(out + begin * out_step_, src + (begin - inside_.begin) * src_step_, end - begin);
    }
    if (end < columns.end) copy_border(out, src, {end, columns.end});
  }

 private:
  void fill(std::byte* out, Range columns) {
    writer_.repeat(out + columns.begin * out_step_, move_.padding.fill.data(), columns.size());
  }

  void copy_run(std::byte* out, const std::byte* src, i64 count) {
    if (src_step_ == src_size_) return writer_.write(out, src, count, true);
    const i64 most = buffer_bytes / src_size_;
    for (i64 done = 0; done < count; done += most) {
      const i64 now = std::min(most, count - done);
      if (prefetches_) prefetch_ahead(src, done, now, count);
      kernels_.copy_strided(src + done * src_step_, src_step_, buffer_, src_size_, now);
      writer_.write(out + done * out_step_, buffer_, now);
    }
  }

  /// Prefetches `now` elements, `stream_prefetch_distance` bytes ahead of element `done`. If that
  /// is past the run's `count` elements, it continues in the next row.
  void prefetch_ahead(const std::byte* src, i64 done, i64 now, i64 count) const {
    const i64 ahead = done + stream_prefetch_distance / std::abs(src_step_);
    const i64 offset = ahead < count || inner_ == 0
                           ? ahead * src_step_
                           : (ahead - count) * src_step_ + move_.src.strides[inner_ - 1];
    cpu::prefetch(cpu::address_of(src, offset + std::min<i64>(now * src_step_, 0)),
                  now * std::abs(src_step_));
  }

  /// Assembles a short row in the buffer first, since three writes would cost more than the copy.
  void copy_with_borders(std::byte* out, const std::byte* src, Range columns) {
    std::memcpy(buffer_ + inside_.begin * src_size_, src,
                static_cast<std::size_t>(inside_.size() * src_size_));
    visit_size(src_size_, [&](auto size) {
      for (const auto& [to, from] : repeated_) std::memcpy(buffer_ + to, src + from, size);
    });
    writer_.write(out + columns.begin * out_step_, buffer_ + columns.begin * src_size_,
                  columns.size());
  }

  void copy_border(std::byte* out, const std::byte* src, Range columns) {
    if (move_.padding.mode == PadMode::constant) return fill(out, columns);
    const i64 most = buffer_bytes / src_size_;
    for (i64 first = columns.begin; first < columns.end; first += most) {
      const i64 now = std::min(most, columns.end - first);
      for (i64 i = 0; i < now; ++i) {
        std::memcpy(buffer_ + i * src_size_,
                    src + move_.src_position(inner_, first + i) * src_step_,
                    static_cast<std::size_t>(src_size_));
      }
      writer_.write(out + first * out_step_, buffer_, now);
    }
  }

  const Move& move_;
  Writer writer_;
  const Kernels& kernels_;
  int inner_;
  i64 src_size_;
  i64 src_step_;
  i64 out_step_;
  Range inside_;
  bool prefetches_;
  /// For a short row whose borders repeat the source, each border element's (to, from) offsets.
  std::vector<std::pair<i64, i64>> repeated_;
  alignas(cpu::cache_line) std::byte buffer_[short_row_bytes];
};

void copy_elements(const Move& move, bool streaming, Range elements) {
  const i64 length = move.shape.back();
  const Dims outer = axes_down_from(move.inner() - 1);
  const i64 first_row = elements.begin / length;
  RowCopier copier(move, streaming);
  Cursor row(move, outer, first_row);

  const i64 step = move.src.strides.back();
  const i64 lead = std::min(move.src_length(move.inner()) * std::abs(step), prefetched_row_bytes);
  const bool has_gaps =
      move.inner() > 0 && move.out.strides[move.inner() - 1] > length * move.out_size();
  constexpr i64 most_rows_ahead = 96;
  std::optional<Cursor> ahead;
  if (streaming && lead > 0 && std::abs(step) <= cpu::cache_line) {
    ahead.emplace(move, outer,
                  first_row + std::min<i64>(stream_prefetch_distance / lead, most_rows_ahead));
  }
  for (i64 start = first_row * length; start < elements.end; start += length, row.advance()) {
    if (ahead) {
      const i64 lowest = move.src.offset + ahead->src() - (step < 0 ? lead + step : 0);
      cpu::prefetch(lowest - lowest % cpu::cache_line, lead + lowest % cpu::cache_line);
      // A line that a row shares with the gap before it cannot be streamed, and is read first.
      if (has_gaps) cpu::prefetch_line(move.out.offset + ahead->out());
      ahead->advance();
    }
    copier.copy(row,
                {std::max<i64>(elements.begin - start, 0), std::min(elements.end - start, length)});
  }
}

}  // namespace

void copy_rows(const Move& move, bool streaming) {
  const bool is_plain = move.conversion.is_identity() && move.src.strides.back() == move.src_size();
  cpu::parallel_ranges(product(move.shape), move.traffic() / (is_plain ? cpu::cached_speedup : 1),
                       [&](Range elements) { copy_elements(move, streaming, elements); });
}

}  // namespace sennit::copying

// Scans on the CPU. A thread scans a block in its cache, takes the carry that the block before
// passes on, and applies it while writing, so memory is read only once. The blocks fix the order of
// the additions, and do not depend on the number of threads.
#include <hwy/cache_control.h>

#include <complex>
#include <cstring>
#include <thread>

#include "cpu/addresses.hpp"
#include "cpu/arithmetic.hpp"
#include "cpu/convert.hpp"
#include "cpu/streamer.hpp"
#include "cpu/threads.hpp"
#include "primitives/ordered_jobs.hpp"

namespace sennit::primitives {
namespace {

/// At this size, a block and the next one's input both stay in the second-level cache.
constexpr i64 scan_block_bytes = 64 * KiB;
/// A block's rows are at most a page wide, so that it has many rows.
constexpr i64 scan_strip_bytes = 4 * KiB;
/// This many bytes are converted or streamed at a time, so that they stay in the first-level cache.
constexpr i64 scan_piece_bytes = KiB;

template <class T, ScanOp op>
class BlockScan {
 public:
  explicit BlockScan(const ScanJob& job)
      : job_(job),
        read_({job.x.dtype(), job.working()}),
        write_({job.working(), job.out.dtype()}),
        lines_(job.x.shape(0)),
        length_(job.x.shape(1)),
        columns_(job.x.shape(2)),
        strips_(ceil_div(columns_, scan_strip_bytes / term_size)),
        width_(ceil_div(columns_, strips_)),
        block_rows_(scan_block_bytes / term_size / width_),
        blocks_per_line_(ceil_div(length_, block_rows_)),
        lines_per_block_(std::max<i64>(block_rows_ / (length_ + initial_), 1)),
        carries_(blocks_per_line_ > 1 ? lines_ * columns_ : 0),
        blocks_carried_(blocks_per_line_ > 1 ? lines_ * strips_ : 0) {}

  void run() {
    const i64 blocks = ceil_div(lines_, lines_per_block_) * strips_ * blocks_per_line_;

    cpu::parallel_for(std::min<i64>(blocks, cpu::thread_count()), [&](i64 /*worker*/) {
      const i64 rows = std::min(block_rows_, lines_ * length_) + lines_per_block_;
      const auto buffer = std::make_unique_for_overwrite<T[]>((rows + 1) * width_);
      cpu::Streamer streamer;
      // Blocks are taken in order, so the one that a thread waits for has been started.
      for (i64 block = next_++; block < blocks;) block = scan_block(block, buffer.get(), streamer);
    });
  }

 private:
  static constexpr i64 term_size = sizeof(T);
  /// A product of floats is taken strictly in order, since a block's partial product could overflow
  /// where the whole does not.
  static constexpr bool keeps_order = op == ScanOp::product && !std::is_integral_v<T>;

  static T combine(T a, T b) {
    if constexpr (op == ScanOp::sum) {
      return a + b;
    } else {
      return cpu::times(a, b);
    }
  }

  /// Scans every `step`th of `count` terms, continuing from the result at `to[-step]`.
  static void scan_column(const T* from, T* to, i64 count, auto step) {
    T carry = to[-step];
    i64 i = 0;
    // Four terms are combined before they meet the carry, whose latency would otherwise bound the
    // loop.
    for (; !keeps_order && !std::is_integral_v<T> && i + 3 * step < count; i += 4 * step) {
      const T first = from[i];
      const T second = combine(first, from[i + step]);
      const T third = combine(second, from[i + 2 * step]);
      const T fourth = combine(third, from[i + 3 * step]);
      to[i] = combine(carry, first);
      to[i + step] = combine(carry, second);
      to[i + 2 * step] = combine(carry, third);
      to[i + 3 * step] = carry = combine(carry, fourth);
    }

#pragma GCC unroll 4
    for (; i < count; i += step) to[i] = carry = combine(carry, from[i]);
  }

  /// Scans `count` terms in rows of `width`, and continues from the row before `to`.
  static void continue_scan(const T* from, T* to, i64 count, i64 width) {
    if (width == 1) return scan_column(from, to, count, std::integral_constant<i64, 1>());
    // In narrower rows, this loop would stall on the stores of the row before.
    if (width >= 12) {
      for (i64 i = 0; i < count; ++i) to[i] = combine(to[i - width], from[i]);
      return;
    }
    for (i64 i = 0; i < std::min(width, count); ++i)
      scan_column(from + i, to + i, count - i, width);
  }

  /// Cuts a block into short contiguous runs, and calls `visit(position in the array, position in
  /// the block, count)` for each.
  template <class Visitor>
  void for_each_piece(i64 first, i64 rows, i64 width, const Visitor& visit) const {
    const i64 stretch = width == columns_ ? rows * width : width;
    for (i64 done = 0; done < rows * width; done += stretch, first += columns_) {
      for (i64 i = 0; i < stretch; i += piece_terms)
        visit(first + i, done + i, std::min(piece_terms, stretch - i));
    }
  }

  /// Scans and writes one block. Returns the next block, which this thread has already claimed.
  i64 scan_block(i64 block, T* buffer, cpu::Streamer& streamer) {
    const i64 strip = block % strips_;
    const i64 piece = block / strips_ % blocks_per_line_;
    const i64 line = block / strips_ / blocks_per_line_ * lines_per_block_;
    const i64 lines = std::min(lines_per_block_, lines_ - line);
    const i64 column = strip * width_;
    const i64 width = std::min(width_, columns_ - column);
    const i64 row = piece * block_rows_;
    const i64 rows = std::min(block_rows_, length_ - row);
    const i64 initial = piece == 0 ? initial_ : 0;
    const i64 terms = lines * (rows + initial) * width;
    T* const results = buffer + width;
    T* const carry = blocks_per_line_ > 1 ? &carries_[line * columns_ + column] : nullptr;
    const auto take_carry = [&] {
      if (piece == 0) return;
      for (int spins = 0; blocks_carried_[line * strips_ + strip] != piece; ++spins) {
        spins < 1000 ? hwy::Pause() : std::this_thread::yield();
      }
      std::copy_n(carry, width, buffer);
    };

    if (keeps_order) take_carry();
    read_and_scan((line * length_ + row) * columns_ + column, lines, rows, width, initial,
                  keeps_order && piece > 0, results);
    const bool applies_carry = piece > 0 && !keeps_order;
    if (applies_carry) take_carry();
    if (piece + 1 < blocks_per_line_) {
      const T* last = results + terms - width;
      for (i64 i = 0; i < width; ++i)
        carry[i] = applies_carry ? combine(buffer[i], last[i]) : last[i];
      blocks_carried_[line * strips_ + strip] = piece + 1;
    }

    // The carry's row is repeated, so that one flat loop can apply it however narrow the rows are.
    T repeated[scan_strip_bytes / term_size + piece_terms];
    if (applies_carry) {
      for (i64 i = 0; i < width + piece_terms; ++i)
        repeated[i] = i < width ? buffer[i] : repeated[i - width];
    }
    // The next block is read while this one is written, which keeps memory busy in both directions.
    const i64 next = next_++;
    const i64 in_size = size_of(job_.x.dtype());
    const i64 next_row = next / blocks_per_line_ * lines_per_block_ * length_ +
                         next % blocks_per_line_ * block_rows_;
    const i64 upcoming = cpu::address_of(bytes_of(job_.x), next_row * columns_ * in_size);
    const i64 out_row = line * (length_ + initial_) + row + initial_ - initial;
    for_each_piece(out_row * columns_ + column, terms / width, width,
                   [&](i64 to, i64 at, i64 count) {
                     const T* prefixes = repeated + at % width;
                     T* values = results + at;
                     if (applies_carry) {
                       for (i64 i = 0; i < count; ++i) values[i] = combine(prefixes[i], values[i]);
                     }
                     if (strips_ == 1) cpu::prefetch(upcoming + at * in_size, count * in_size);
                     write(values, to, count, streamer);
                   });
    return next;
  }

  void read_and_scan(i64 first, i64 lines, i64 rows, i64 width, i64 initial, bool continues,
                     T* to) {
    const i64 line_terms = rows * width;
    const i64 in_size = size_of(job_.x.dtype());
    // Signed and unsigned integers of one width need no conversion.
    const bool converts =
        std::is_integral_v<T> ? in_size != term_size : job_.x.dtype() != job_.working();
    i64 place = 0;
    T converted[piece_terms];
    for_each_piece(first, lines * rows, width, [&](i64 from, i64 /*at*/, i64 count) {
      const std::byte* source = bytes_of(job_.x) + from * in_size;
      if (strips_ > 1) cpu::prefetch(cpu::address_of(source, columns_ * in_size), count * in_size);
      if (converts) read_(source, reinterpret_cast<std::byte*>(converted), count);
      const T* terms = converts ? converted : reinterpret_cast<const T*>(source);
      while (count > 0) {
        if (place == 0 && initial != 0) to = std::fill_n(to, width, T(op == ScanOp::sum ? 0 : 1));
        const i64 taken = std::min(count, line_terms - place);
        const i64 leading = continues ? 0 : std::clamp<i64>(width - place, 0, taken);
        if (leading > 0) to[0] = terms[0];
        for (i64 i = 1; i < leading; ++i) to[i] = terms[i];
        continue_scan(terms + leading, to + leading, taken - leading, width);
        place = place + taken == line_terms ? 0 : place + taken;
        terms += taken;
        to += taken;
        count -= taken;
      }
    });
  }

  void write(const T* results, i64 first, i64 count, cpu::Streamer& streamer) const {
    const i64 out_size = size_of(job_.out.dtype());
    const auto* bytes = reinterpret_cast<const std::byte*>(results);
    std::byte converted[scan_piece_bytes];
    if (out_size != term_size) {
      write_(bytes, converted, count);
      bytes = converted;
    }
    std::byte* to = bytes_of(job_.out) + first * out_size;
    if (streams_) return streamer.write(to, bytes, count * out_size);
    std::memcpy(to, bytes, static_cast<std::size_t>(count * out_size));
  }

  static constexpr i64 piece_terms = scan_piece_bytes / term_size;

  const ScanJob& job_;
  i64 initial_ = job_.includes_initial() ? 1 : 0;
  bool streams_ = job_.x.nbytes() + job_.out.nbytes() > cpu::limits().cache_bytes;
  cpu::Converter read_;
  cpu::Converter write_;
  i64 lines_;
  i64 length_;
  i64 columns_;
  i64 strips_;
  i64 width_;
  i64 block_rows_;
  /// How many blocks each line is cut into, and how many lines each block holds. One of the two is
  /// 1.
  i64 blocks_per_line_;
  i64 lines_per_block_;
  /// `carries_` holds each line's latest row of results. For each line and strip of columns,
  /// `blocks_carried_` counts the blocks that this row includes, so that the next can wait for it.
  std::vector<T> carries_;
  std::vector<std::atomic<i64>> blocks_carried_;
  std::atomic<i64> next_ = 0;
};

template <class T>
void scan_blocks(const ScanJob& job) {
  if (job.op == ScanOp::sum) return BlockScan<T, ScanOp::sum>(job).run();
  BlockScan<T, ScanOp::product>(job).run();
}

}  // namespace

void scan_on_cpu(const ScanJob& job) {
  switch (job.working()) {
    case DType::int32: return scan_blocks<u32>(job);
    case DType::int64: return scan_blocks<u64>(job);
    case DType::float32: return scan_blocks<float>(job);
    case DType::float64: return scan_blocks<double>(job);
    case DType::complex64: return scan_blocks<std::complex<float>>(job);
    default: return scan_blocks<std::complex<double>>(job);
  }
}

}  // namespace sennit::primitives

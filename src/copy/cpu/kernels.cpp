#include "copy/cpu/kernels.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "copy/cpu/kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sennit::copying::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Copies `count` elements. The compiler vectorises the loop wherever it is inlined with constant
/// steps.
template <i64 size>
HWY_INLINE void move_each(const std::byte* HWY_RESTRICT src, i64 src_step,
                          std::byte* HWY_RESTRICT out, i64 out_step, i64 count) {
  for (i64 i = 0; i < count; ++i) std::memcpy(out + i * out_step, src + i * src_step, size);
}

template <i64 size>
void copy_strided(const std::byte* src, i64 src_step, std::byte* out, i64 out_step, i64 count) {
  if (out_step == size) {
    if (src_step == 0) return move_each<size>(src, 0, out, size, count);
    if (src_step == -size) return move_each<size>(src, -size, out, size, count);
    if (src_step == 2 * size) return move_each<size>(src, 2 * size, out, size, count);
    if (src_step == 3 * size) return move_each<size>(src, 3 * size, out, size, count);
    if (src_step == 4 * size) return move_each<size>(src, 4 * size, out, size, count);
  }
  move_each<size>(src, src_step, out, out_step, count);
}

/// Transposes cells of at least `chunk` bytes. A cell's last move may overlap the one before.
template <i64 chunk>
void transpose_cells(const Transposition& block) {
  const auto [src, row_offsets, rows, columns, cell, adjacent, buffer, pitch] = block;
  for (i64 row = 0; row < rows; ++row) {
    const std::byte* from = src + row_offsets[row];
    std::byte* to = buffer + row * cell;
    for (i64 column = 0; column < columns; ++column, from += cell, to += pitch) {
      for (i64 done = 0; done < cell - chunk; done += chunk)
        std::memcpy(to + done, from + done, chunk);
      std::memcpy(to + cell - chunk, from + cell - chunk, chunk);
    }
  }
}

void transpose_any(const Transposition& block) {
  const i64 cell = block.cell_bytes;
  if (cell >= 32) return transpose_cells<32>(block);
  if (cell >= 16) return transpose_cells<16>(block);
  if (cell >= 8) return transpose_cells<8>(block);
  if (cell >= 4) return transpose_cells<4>(block);
  if (cell >= 2) return transpose_cells<2>(block);
  transpose_cells<1>(block);
}

#if HWY_TARGET == HWY_SCALAR

template <class T>
void transpose(const Transposition& block) {
  transpose_any(block);
}

template <class T>
constexpr std::nullptr_t stream_transposed = nullptr;
constexpr std::nullptr_t stream_cells = nullptr;

HWY_INLINE void shuffle_step(const std::byte* src, const u8* picks, std::byte* out) {
  for (int i = 0; i < 16; ++i) out[i] = picks[i] < 16 ? src[picks[i]] : std::byte{0};
}

#else

/// The number of elements in 16 bytes. Transpositions work on squares with sides of this length.
template <class T>
constexpr i64 side = 16 / sizeof(T);

template <class D>
constexpr auto lanes = static_cast<i64>(hn::MaxLanes(D()));

template <class T>
HWY_INLINE const T* as(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}

template <class T>
HWY_INLINE T* as(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}

/// Loads a vector whose 16-byte blocks come from rows that are `side` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* src, const i64* row_offset) {
  using T = hn::TFromD<D>;
  if constexpr (lanes<D> == side<T>) {
    return hn::LoadU(d, as<T>(src + *row_offset));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, src, row_offset + lanes<D> / 2),
                       load_blocks(half, src, row_offset));
  }
}

/// Loads and transposes one square in each 16-byte block of the vectors `rows`. That takes
/// log2(side) rounds of interleaving.
template <class D>
HWY_INLINE void transpose_squares(D d, const std::byte* src, const i64* row_offsets,
                                  hn::Vec<D>* rows) {
  constexpr i64 n = side<hn::TFromD<D> >;
#pragma GCC unroll 16
  for (i64 i = 0; i < n; ++i) rows[i] = load_blocks(d, src, row_offsets + i);
#pragma GCC unroll 4
  for (i64 bit = 1; bit < n; bit *= 2) {
    hn::Vec<D> mixed[n];
#pragma GCC unroll 8
    for (i64 i = 0; i < n / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + n / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + n / 2]);
    }
#pragma GCC unroll 16
    for (i64 i = 0; i < n; ++i) rows[i] = mixed[i];
  }
}

template <class D>
HWY_INLINE void transpose_squares(D d, const std::byte* src, const i64* row_offsets,
                                  std::byte* buffer, i64 pitch) {
  using T = hn::TFromD<D>;
  hn::Vec<D> rows[side<T>];
  transpose_squares(d, src, row_offsets, rows);
#pragma GCC unroll 16
  for (i64 i = 0; i < side<T>; ++i) hn::StoreU(rows[i], d, as<T>(buffer + i * pitch));
}

/// Transposes a block of at least `side` columns. The last step along each axis overlaps the one
/// before, so that no square is partial.
template <class D>
void transpose_in_squares(D d, const Transposition& block) {
  using T = hn::TFromD<D>;
  constexpr i64 size = sizeof(T);
  const auto [src, row_offsets, rows, columns, cell, adjacent, buffer, pitch] = block;
  if (rows >= lanes<D>) {
    for (i64 next_row = 0; next_row < rows; next_row += lanes<D>) {
      const i64 row = std::min(next_row, rows - lanes<D>);
      for (i64 next = 0; next < columns; next += side<T>) {
        const i64 column = std::min(next, columns - side<T>);
        transpose_squares(d, src + column * size, row_offsets + row,
                          buffer + column * pitch + row * size, pitch);
      }
    }
  } else if constexpr (lanes<D> > side<T>) {
    transpose_in_squares(hn::Half<D>(), block);
  } else {
    // There are too few rows for a square, so the last one is repeated. Its extra copies land past
    // each column's end, where nothing reads them or the next column overwrites them.
    i64 repeated[side<T>];
    for (i64 i = 0; i < side<T>; ++i) repeated[i] = row_offsets[std::min(i, rows - 1)];
    for (i64 next = 0; next < columns; next += side<T>) {
      const i64 column = std::min(next, columns - side<T>);
      transpose_squares(d, src + column * size, repeated, buffer + column * pitch, pitch);
    }
  }
}

/// Transposes 2 to 4 rows, as when colour planes become pixels.
template <class D>
void interleave(D d, const Transposition& block) {
  using T = hn::TFromD<D>;
  const auto [src, row_offsets, rows, columns, cell, adjacent, buffer, pitch] = block;
  const T* plane[4];
  for (i64 i = 0; i < 4; ++i) plane[i] = as<T>(src + row_offsets[std::min(i, rows - 1)]);
  for (i64 next = 0; next < columns; next += lanes<D>) {
    const i64 column = std::min(next, columns - lanes<D>);
    const auto a = hn::LoadU(d, plane[0] + column);
    const auto b = hn::LoadU(d, plane[1] + column);
    const auto c = hn::LoadU(d, plane[2] + column);
    T* pixels = as<T>(buffer) + column * rows;
    if (rows == 2) hn::StoreInterleaved2(a, b, d, pixels);
    if (rows == 3) hn::StoreInterleaved3(a, b, c, d, pixels);
    if (rows == 4) hn::StoreInterleaved4(a, b, c, hn::LoadU(d, plane[3] + column), d, pixels);
  }
}

/// Transposes 2 to 4 columns, as when pixels become colour planes.
template <i64 channels, class D>
void deinterleave(D d, const Transposition& block) {
  using T = hn::TFromD<D>;
  const auto [src, row_offsets, rows, columns, cell, adjacent, buffer, pitch] = block;
  const T* pixels = as<T>(src + row_offsets[0]);
  for (i64 next = 0; next < rows; next += lanes<D>) {
    const i64 row = std::min(next, rows - lanes<D>);
    hn::Vec<D> v[4];
    if constexpr (channels == 2) hn::LoadInterleaved2(d, pixels + 2 * row, v[0], v[1]);
    if constexpr (channels == 3) hn::LoadInterleaved3(d, pixels + 3 * row, v[0], v[1], v[2]);
    if constexpr (channels == 4) hn::LoadInterleaved4(d, pixels + 4 * row, v[0], v[1], v[2], v[3]);
    for (i64 i = 0; i < channels; ++i) hn::StoreU(v[i], d, as<T>(buffer + i * pitch) + row);
  }
}

template <class T>
void transpose(const Transposition& block) {
  const hn::CappedTag<T, cpu::cache_line / sizeof(T)> d;
  constexpr i64 width = lanes<decltype(d)>;
  if (block.rows >= 2 && block.rows <= 4 && block.columns >= width &&
      block.pitch == block.rows * block.cell_bytes) {
    return interleave(d, block);
  }
  if (block.rows_adjacent && block.rows >= width) {
    if (block.columns == 2) return deinterleave<2>(d, block);
    if (block.columns == 3) return deinterleave<3>(d, block);
    if (block.columns == 4) return deinterleave<4>(d, block);
  }
  if (block.columns < side<T>) return transpose_any(block);
  transpose_in_squares(d, block);
}

/// A square of elements with a cache line for each row.
template <class T>
struct LineSquare {
  static constexpr i64 length = cpu::cache_line / sizeof(T);
  static constexpr auto row_offsets = [] {
    std::array<i64, length> offsets{};
    for (i64 row = 0; row < length; ++row) offsets[row] = row * cpu::cache_line;
    return offsets;
  }();

  /// Copies the square out of the source, so that each of its lines is read only once. Source rows
  /// that are a power of two apart would evict each other before a second reading.
  HWY_INLINE void fill(const std::byte* src, const i64* src_offsets) {
    for (i64 row = 0; row < length; ++row)
      std::memcpy(bytes + row_offsets[row], src + src_offsets[row], cpu::cache_line);
  }

  /// Transposes `side` columns, from `first` on, and streams each to the output as one cache line.
  HWY_INLINE void stream(i64 first, std::byte* out, const i64* out_offsets) const {
    using D = hn::CappedTag<T, length>;
    constexpr i64 parts = length / lanes<D>;
    hn::Vec<D> lines[parts][side<T>];
#pragma GCC unroll 4
    for (i64 part = 0; part < parts; ++part)
      transpose_squares(D(), bytes + first * i64{sizeof(T)}, &row_offsets[part * lanes<D>],
                        lines[part]);
#pragma GCC unroll 16
    for (i64 i = 0; i < side<T>; ++i) {
#pragma GCC unroll 4
      for (i64 part = 0; part < parts; ++part)
        hn::Stream(lines[part][i], D(), as<T>(out + out_offsets[i]) + part * lanes<D>);
    }
  }

  alignas(cpu::cache_line) std::byte bytes[length * cpu::cache_line];
};

/// Transposes single elements into the output, a LineSquare at a time. The last square of a row,
/// and the last step within it, overlap those before, so that neither is partial.
template <class T>
void stream_transposed(const StreamedTransposition& block) {
  constexpr i64 size = sizeof(T);
  constexpr i64 length = LineSquare<T>::length;
  auto [src, row_offsets, rows, columns, cell, out, column_offsets, upcoming] = block;
  const i64 share = upcoming.share(rows / length * ceil_div(columns, side<T>));
  LineSquare<T> square;
  for (i64 first = 0; first < columns; first += length) {
    const i64 end = std::min(first + length, columns);
    for (i64 row = 0; row < rows; row += length) {
      square.fill(src + (end - length) * size, row_offsets + row);
      for (i64 next = first; next < end; next += side<T>) {
        const i64 column = std::min(next, end - side<T>);
        square.stream(column - (end - length), out + row * size, column_offsets + column);
        upcoming.fetch(share);
      }
    }
  }
}

template <class D>
void stream_cells_by(D d, const StreamedTransposition& block) {
  auto [src, row_offsets, rows, columns, cell, out, column_offsets, upcoming] = block;
  // A group is the fewest cells that fill whole cache lines. The loops take squares of that side,
  // so that they use whole lines of both the source and the output.
  const i64 group = cpu::cache_line / std::gcd(cell, cpu::cache_line);
  const i64 share = upcoming.share(rows / group * columns);
  for (i64 first = 0; first < columns; first += group) {
    for (i64 top = 0; top < rows; top += group) {
      for (i64 column = first; column < std::min(first + group, columns); ++column) {
        u8* to = as<u8>(out + column_offsets[column] + top * cell);
        for (i64 row = top; row < top + group; ++row) {
          const u8* from = as<u8>(src + row_offsets[row] + column * cell);
          for (i64 done = 0; done < cell; done += lanes<D>, to += lanes<D>)
            hn::Stream(hn::LoadU(d, from + done), d, to);
        }
        upcoming.fetch(share);
      }
    }
  }
}

void stream_cells(const StreamedTransposition& block) {
  const hn::CappedTag<u8, cpu::cache_line> widest;
  if (block.cell_bytes % lanes<decltype(widest)> == 0) return stream_cells_by(widest, block);
  stream_cells_by(hn::Full128<u8>(), block);
}

HWY_INLINE void shuffle_step(const std::byte* src, const u8* picks, std::byte* out) {
  const hn::Full128<u8> d;
  hn::StoreU(hn::TableLookupBytesOr0(hn::LoadU(d, as<u8>(src)), hn::LoadU(d, picks)), d,
             as<u8>(out));
}

#endif

void shuffle(std::span<const ShuffleStep> steps, const std::byte* src, i64 src_pitch,
             std::byte* buffer, i64 pitch, i64 count) {
  for (i64 i = 0; i < count; ++i, src += src_pitch, buffer += pitch) {
    for (const ShuffleStep& step : steps) {
      shuffle_step(src + step.src_offset, step.picks.data(), buffer + step.out_offset);
    }
  }
}

template <i64 chunk>
HWY_INLINE void pack_in_chunks(const std::byte* src, i64 src_pitch, std::byte* buffer,
                               i64 row_bytes, i64 rows) {
  for (i64 row = 0; row < rows; ++row, src += src_pitch, buffer += row_bytes) {
    std::memcpy(buffer, src, chunk);
    std::memcpy(buffer + row_bytes - chunk, src + row_bytes - chunk, chunk);
  }
}

/// Copies each row as two moves of a fixed size, which may overlap.
void pack_rows(const std::byte* src, i64 src_pitch, std::byte* buffer, i64 row_bytes, i64 rows) {
  if (row_bytes <= 32) return pack_in_chunks<16>(src, src_pitch, buffer, row_bytes, rows);
  if (row_bytes <= 64) return pack_in_chunks<32>(src, src_pitch, buffer, row_bytes, rows);
  if (row_bytes <= 128) return pack_in_chunks<64>(src, src_pitch, buffer, row_bytes, rows);
  pack_in_chunks<128>(src, src_pitch, buffer, row_bytes, rows);
}

}  // namespace

const Kernels* select_kernels(i64 size) {
  static constexpr Kernels by_size[] = {
      {copy_strided<1>, transpose<u8>, stream_transposed<u8>, shuffle, pack_rows},
      {copy_strided<2>, transpose<u16>, stream_transposed<u16>, shuffle, pack_rows},
      {copy_strided<4>, transpose<u32>, stream_transposed<u32>, shuffle, pack_rows},
      {copy_strided<8>, transpose<u64>, stream_transposed<u64>, shuffle, pack_rows},
      {copy_strided<16>, transpose_any, stream_cells, shuffle, pack_rows},
  };
  return &by_size[size == 1 ? 0 : size == 2 ? 1 : size == 4 ? 2 : size == 8 ? 3 : 4];
}

}  // namespace sennit::copying::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::copying {

HWY_EXPORT(select_kernels);

const Kernels& kernels_for(i64 size) { return *HWY_DYNAMIC_DISPATCH(select_kernels)(size); }

}  // namespace sennit::copying
#endif

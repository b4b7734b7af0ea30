#include "expr/cpu/staging.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "copy/cpu/kernels.hpp"
#include "cpu/addresses.hpp"
#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "expr/cpu/staging.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sennit::expr::host::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE;
using cpu::at_address;

template <class T>
HWY_INLINE T value_at(i64 address) {
  return load_vector<T>(at_address(address));
}

/// With a constant length, the compiler vectorises this across the rows.
template <class T, i64 length>
void repeat_tiny(i64 address, i64 rows, T* HWY_RESTRICT out) {
  const std::byte* HWY_RESTRICT values = at_address(address);
  for (i64 row = 0; row < rows; ++row) {
    const T value = load_vector<T>(values + row * i64{sizeof(T)});
    for (i64 i = 0; i < length; ++i) out[row * length + i] = value;
  }
}

/// Fills each row with its one value. A row may write past its end, since the next row overwrites
/// that.
template <class T>
void repeat_along_rows(Rectangle from, Extents extents, T* out) {
  if (from.row_stride == sizeof(T)) {
    if (extents.columns == 2) return repeat_tiny<T, 2>(from.address, extents.rows, out);
    if (extents.columns == 3) return repeat_tiny<T, 3>(from.address, extents.rows, out);
    if (extents.columns == 4) return repeat_tiny<T, 4>(from.address, extents.rows, out);
  }
  if (extents.columns <= lanes_of<T>) {
#pragma GCC unroll 4
    for (i64 row = 0; row < extents.rows; ++row)
      store_vector(out + row * extents.columns,
                   splat<Vector<T>>(value_at<T>(from.address + row * from.row_stride)));
    return;
  }
  for (i64 row = 0; row < extents.rows; ++row, out += extents.columns) {
    const auto same = splat<Vector<T>>(value_at<T>(from.address + row * from.row_stride));
#pragma GCC unroll 1
    for (i64 i = 0; i < extents.columns; i += lanes_of<T>) store_vector(out + i, same);
  }
}

template <class T>
void fetch(Rectangle from, Extents extents, std::byte* buffer) {
  constexpr i64 size = sizeof(T);
  if (from.column_stride == 0 && extents.columns > 1)
    return repeat_along_rows(from, extents, reinterpret_cast<T*>(buffer));
  copy_rectangle(from, {cpu::address_of(buffer), extents.columns * size, size}, extents, size);
}

template <class Offset>
HWY_INLINE bool rise_evenly(const Offset* offsets, i64 count, i64 step) {
  if (i64{offsets[count - 1]} - offsets[0] != (count - 1) * step) return false;
  using Unsigned = std::make_unsigned_t<Offset>;
  Unsigned strays = 0;
  auto expected = static_cast<Unsigned>(offsets[0]);
  for (i64 i = 0; i < count; ++i, expected += static_cast<Unsigned>(step))
    strays |= static_cast<Unsigned>(offsets[i]) ^ expected;
  return strays == 0;
}

/// Rolls, pads and joins gather long runs of adjacent values. This finds them by halving the row,
/// and copies each with memcpy. Past the edge of a padded or joined array, one value repeats.
template <class T, class Offset>
void gather_row(i64 address, i64 stride, const Offset* offsets, i64 count, bool prefetches,
                T* out) {
  constexpr i64 size = sizeof(T);
  constexpr i64 least_halved = 32;
  if (rise_evenly(offsets, count, size - stride)) {
    if (prefetches) cpu::prefetch(address + offsets[0] + run_prefetch_bytes, count * size);
    std::memcpy(out, at_address(address + offsets[0]), static_cast<std::size_t>(count * size));
    return;
  }
  if (rise_evenly(offsets, count, -stride)) {
    std::fill_n(out, count, value_at<T>(address + offsets[0]));
    return;
  }
  const auto starts_a_run = [&](i64 i) {
    return i64{offsets[i + 1]} - offsets[i] == size - stride;
  };
  if (count >= least_halved && (starts_a_run(0) || starts_a_run(count - 2))) {
    const i64 half = count / 2;
    gather_row(address, stride, offsets, half, prefetches, out);
    return gather_row(address + half * stride, stride, offsets + half, count - half, prefetches,
                      out + half);
  }
  for (i64 i = 0; i < count; ++i) out[i] = value_at<T>(address + i * stride + offsets[i]);
}

template <class T>
void gather(Rectangle from, const std::byte* offsets, i64 offset_size, Extents extents,
            bool prefetches, std::byte* buffer) {
  if (extents.columns == 1) {
    from = {from.address, 0, from.row_stride};
    extents = {1, extents.rows};
  }
  const auto gather_rows = [&](const auto* typed) HWY_ATTR {
    for (i64 row = 0; row < extents.rows; ++row) {
      const i64 first = row * extents.columns;
      gather_row(from.address + row * from.row_stride, from.column_stride, typed + first,
                 extents.columns, prefetches, reinterpret_cast<T*>(buffer) + first);
    }
  };
  if (offset_size == 4) return gather_rows(reinterpret_cast<const i32*>(offsets));
  gather_rows(reinterpret_cast<const i64*>(offsets));
}

template <class T>
std::optional<i64> find_run(Rectangle from, const std::byte* offsets, i64 offset_size, i64 count) {
  const auto find = [&](const auto* typed) HWY_ATTR {
    return rise_evenly(typed, count, i64{sizeof(T)} - from.column_stride)
               ? std::optional(from.address + typed[0])
               : std::nullopt;
  };
  return offset_size == 4 ? find(reinterpret_cast<const i32*>(offsets))
                          : find(reinterpret_cast<const i64*>(offsets));
}

template <class T>
void count(Rectangle positions, Extents extents, std::byte* buffer) {
  if (extents.columns == 1 || positions.row_stride == extents.columns * positions.column_stride) {
    if (extents.columns == 1) positions.column_stride = positions.row_stride;
    extents = {1, extents.size()};
  }
  constexpr i64 lanes = lanes_of<T>;
  Vector<T> ramp{};
  for (i64 i = 0; i < lanes; ++i) ramp[i] = static_cast<T>(i);
  ramp *= static_cast<T>(positions.column_stride);
  T* out = reinterpret_cast<T*>(buffer);
  for (i64 row = 0; row < extents.rows; ++row, out += extents.columns) {
    Vector<T> values = ramp + static_cast<T>(positions.address + row * positions.row_stride);
    for (i64 i = 0; i < extents.columns; i += lanes) {
      store_vector(out + i, values);
      values += static_cast<T>(lanes * positions.column_stride);
    }
  }
}

template <class T>
void interleave(const std::byte* real, const std::byte* imag, i64 count, std::byte* buffer) {
  T* HWY_RESTRICT out = reinterpret_cast<T*>(buffer);
  for (i64 i = 0; i < count; ++i) {
    out[2 * i] = load_vector<T>(real + i * i64{sizeof(T)});
    out[2 * i + 1] = load_vector<T>(imag + i * i64{sizeof(T)});
  }
}

}  // namespace

const Staging* select_staging(i64 size) {
  // Positions and the parts of complex numbers have at least four bytes.
  static constexpr Staging by_size[] = {
      {fetch<u8>, gather<u8>, find_run<u8>, nullptr, nullptr},
      {fetch<u16>, gather<u16>, find_run<u16>, nullptr, nullptr},
      {fetch<u32>, gather<u32>, find_run<u32>, count<u32>, interleave<u32>},
      {fetch<u64>, gather<u64>, find_run<u64>, count<u64>, interleave<u64>}};
  return &by_size[std::countr_zero(static_cast<u64>(size))];
}

}  // namespace sennit::expr::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::expr::host {

HWY_EXPORT(select_staging);

const Staging& staging_for(i64 size) { return *HWY_DYNAMIC_DISPATCH(select_staging)(size); }

void copy_rectangle(Rectangle from, Rectangle to, Extents extents, i64 size) {
  const auto continues = [&](const Rectangle& rectangle) {
    return rectangle.row_stride == extents.columns * rectangle.column_stride;
  };
  constexpr i64 short_row = 8;
  if (continues(from) && continues(to)) {
    extents = {1, extents.size()};
  } else if (extents.columns < short_row && extents.rows > extents.columns) {
    std::swap(extents.rows, extents.columns);
    for (Rectangle* rectangle : {&from, &to})
      std::swap(rectangle->row_stride, rectangle->column_stride);
  }
  const bool is_plain =
      extents.columns == 1 || (from.column_stride == size && to.column_stride == size);
  const auto copy_strided = is_plain ? nullptr : copying::kernels_for(size).copy_strided;
  for (i64 row = 0; row < extents.rows; ++row) {
    const std::byte* source = cpu::at_address(from.address + row * from.row_stride);
    std::byte* destination = cpu::at_address(to.address + row * to.row_stride);
    if (is_plain) {
      std::memcpy(destination, source, static_cast<std::size_t>(extents.columns * size));
    } else {
      copy_strided(source, from.column_stride, destination, to.column_stride, extents.columns);
    }
  }
}

}  // namespace sennit::expr::host
#endif

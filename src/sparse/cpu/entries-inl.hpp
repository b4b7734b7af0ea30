// What the block kernels share: typed access to a block's entries, a SIMD vector at a time.

HWY_BEFORE_NAMESPACE();
namespace sennit::sparse::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE;
using cpu::Cache;

/// How many entries ahead the values and columns are prefetched. The hardware's prefetcher falls
/// behind when it also has `x` to follow.
inline constexpr i64 stream_distance = 2048;

/// The SIMD type that holds up to `most` elements. Complex numbers are taken one at a time.
template <class T, i64 most>
struct Pack {
  static constexpr i64 lanes = 1;
  using Type = T;
};

template <std::floating_point T, i64 most>
struct Pack<T, most> {
  static constexpr i64 lanes = std::min(most, lanes_of<T>);
  using Type = std::conditional_t<lanes == 1, T, Vector<T, lanes>>;
};

template <class T, class V>
HWY_INLINE V product_of(V a, V b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a * b;
  } else {
    return times(a, b);
  }
}

/// Turns `cache` into a compile-time constant, by calling `visit` with it as the template argument.
template <class Visitor>
HWY_INLINE void visit_cache(Cache cache, const Visitor& visit) {
  switch (cache) {
    case Cache::none: return visit.template operator()<Cache::none>();
    case Cache::first: return visit.template operator()<Cache::first>();
    case Cache::second: return visit.template operator()<Cache::second>();
  }
}

template <class T, class Column>
struct Entries {
  explicit Entries(const BlockEntries& entries)
      : values(reinterpret_cast<const T*>(entries.values)),
        columns(reinterpret_cast<const Column*>(entries.columns)),
        x(reinterpret_cast<const T*>(entries.x)),
        x_into(entries.x_into) {}

  HWY_INLINE void prefetch_values(i64 i) const {
    cpu::prefetch_line(cpu::address_of(values, i + stream_distance));
  }
  HWY_INLINE void prefetch_columns(i64 i) const {
    cpu::prefetch_line(cpu::address_of(columns, i + stream_distance));
  }

  template <Cache cache>
  HWY_INLINE T x_for(i64 i) const {
    if (cache != Cache::none)
      cpu::prefetch_line<cache>(cpu::address_of(x, columns[i + gather_distance]));
    return x[columns[i]];
  }

  /// Gathers elements of `x` with single loads, which are up to twice as fast as a gather
  /// instruction on Zen 5.
  template <Cache cache, class V, std::size_t... lane>
  HWY_INLINE V gather(i64 i, std::index_sequence<lane...> /*lanes*/) const {
    return V{x_for<cache>(i + lane)...};
  }

  /// Multiplies `count` entries from `i` on by `x`, and adds the products into a Pack of up to
  /// `most` lanes.
  template <Cache cache, i64 most, i64 count = Pack<T, most>::lanes>
  HWY_INLINE typename Pack<T, most>::Type terms(i64 i) const {
    using V = typename Pack<T, most>::Type;
    if constexpr (count > Pack<T, most>::lanes) {
      return terms<cache, most, count / 2>(i) + terms<cache, most, count / 2>(i + count / 2);
    } else {
      return product_of<T>(load_vector<V>(values + i),
                           gather<cache, V>(i, std::make_index_sequence<count>()));
    }
  }

  /// The number of entries that a row takes at a time. Wider steps leave short rows a longer
  /// remainder.
  static constexpr i64 step = padded_step;
  using Sums = typename Pack<T, step>::Type;

  HWY_INLINE static T total(Sums sums) {
    if constexpr (Pack<T, step>::lanes == 1) {
      return sums;
    } else {
      return fold_lanes<T, Pack<T, step>::lanes>(sums, Add());
    }
  }

  HWY_INLINE void prefetch_streams(i64 i) const {
    prefetch_values(i);
    prefetch_columns(i);
  }

  /// Adds up the products with the real and the imaginary parts of `x` apart, and combines them
  /// once.
  template <Cache cache>
  HWY_INLINE T complex_dot(i64 begin, i64 end) const {
    using Parts = Vector<typename T::value_type, 2>;
    Parts by_real{};
    Parts by_imag{};
    prefetch_streams(begin);
    for (i64 i = begin; i < end; ++i) {
      const T factor = x_for<cache>(i);
      const auto value = load_vector<Parts>(values + i);
      by_real += value * factor.real();
      by_imag += value * factor.imag();
    }
    return {by_real[0] - by_imag[1], by_real[1] + by_imag[0]};
  }

  /// The dot product of the entries from `begin` up to `end` with `x`.
  template <Cache cache>
  HWY_INLINE T dot(i64 begin, i64 end) const {
    if constexpr (!std::is_floating_point_v<T>) {
      // Longer rows are added up in steps, which rounds less.
      constexpr i64 longest_serial_row = 128;
      if (end - begin <= longest_serial_row) return complex_dot<cache>(begin, end);
    }
    T sum{};
    prefetch_streams(begin);
    if (end - begin >= step) {
      Sums sums = terms<cache, step, step>(begin);
      for (begin += step; begin + 2 * step <= end; begin += 2 * step) {
        prefetch_streams(begin + step);
        sums += terms<cache, step, 2 * step>(begin);
      }
      if (begin + step <= end) sums += terms<cache, step, step>(std::exchange(begin, begin + step));
      sum = total(sums);
    }
#pragma GCC unroll 1
    for (; begin < end; ++begin) sum += terms<cache, 1>(begin);
    return sum;
  }

  /// Like `dot`, but in whole steps, with the products past `end` masked out, so that short rows of
  /// uneven length take the same branches. It reads up to a step of values past `end`.
  template <Cache cache>
  HWY_INLINE T padded_dot(i64 begin, i64 end) const {
    using Bits = Vector<u32, sizeof(Sums) / sizeof(u32)>;
    static constexpr auto masks = [] {
      std::array<u8, 2 * step * sizeof(T)> bytes{};
      std::fill_n(bytes.begin(), bytes.size() / 2, 0xFF);
      return bytes;
    }();
    Sums sums{};
    prefetch_streams(begin);
    for (; end - begin > step; begin += step) {
      prefetch_streams(begin + step);
      sums += terms<cache, step, step>(begin);
    }
#pragma GCC unroll 4
    for (i64 i = 0; i < step; i += Pack<T, step>::lanes) {
      const Sums last = terms<cache, step>(begin + i);
      const Bits kept = load_vector<Bits>(&last) &
                        load_vector<Bits>(&masks[(step - (end - begin) + i) * sizeof(T)]);
      sums += load_vector<Sums>(&kept);
    }
    return total(sums);
  }

  const T* values;
  const Column* columns;
  const T* x;
  Cache x_into;
};

}  // namespace sennit::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// What the block kernels share: a block's entries with their types, a vector of them at a time.

HWY_BEFORE_NAMESPACE();
namespace sennit::sparse::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE;
using cpu::Cache;

/// In entries. The hardware's prefetcher falls behind when it also has `x` to follow.
inline constexpr i64 stream_distance = 2048;

/// Up to `most` elements in a register. A complex number goes alone.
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

  /// For the entries that lie `gather_distance` after these.
  template <i64 count>
  HWY_INLINE void prefetch_x(i64 i) const {
    const auto prefetch = [&]<Cache cache>() HWY_ATTR {
#pragma GCC unroll 16
      for (i64 k = 0; k < count; ++k)
        cpu::prefetch_line<cache>(cpu::address_of(x, columns[i + k + gather_distance]));
    };
    if (x_into == Cache::none) return;
    x_into == Cache::first ? prefetch.template operator()<Cache::first>()
                           : prefetch.template operator()<Cache::second>();
  }

  template <class V, std::size_t... lane>
  HWY_INLINE V gather(i64 i, std::index_sequence<lane...> /*lanes*/) const {
    return V{x[columns[i + lane]]...};
  }

  /// The products of a pack's worth of entries.
  template <i64 most>
  HWY_INLINE auto terms(i64 i) const {
    using V = typename Pack<T, most>::Type;
    return product_of<T>(load_vector<V>(values + i),
                         gather<V>(i, std::make_index_sequence<Pack<T, most>::lanes>()));
  }

  /// The sum of a run of entries.
  HWY_INLINE T dot(i64 begin, i64 end) const {
    constexpr i64 step = 8;
    constexpr i64 lanes = Pack<T, step>::lanes;
    T sum{};
    prefetch_values(begin);
    prefetch_columns(begin);
    if (end - begin >= step) {
      typename Pack<T, step>::Type sums[std::min<i64>(step / lanes, 2)]{};
      for (; begin + step <= end; begin += step) {
        prefetch_values(begin + step);
        prefetch_columns(begin + step);
        prefetch_x<step>(begin);
#pragma GCC unroll 8
        for (i64 i = 0; i < step / lanes; ++i) sums[i % 2] += terms<step>(begin + i * lanes);
      }
      if constexpr (lanes < step) sums[0] += sums[1];
      if constexpr (lanes == 1) {
        sum = sums[0];
      } else {
        sum = fold_lanes<T, lanes>(sums[0], Add());
      }
    }
#pragma GCC unroll 1
    for (; begin < end; ++begin) {
      prefetch_x<1>(begin);
      sum += terms<1>(begin);
    }
    return sum;
  }

  const T* values;
  const Column* columns;
  const T* x;
  Cache x_into;
};

}  // namespace sennit::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

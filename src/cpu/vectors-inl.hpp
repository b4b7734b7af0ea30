// The compiler's own vectors, as wide as the instruction set's registers. Unlike Highway's, they
// have every operator for every type. Include this after highway.h, once for each instruction set.

HWY_BEFORE_NAMESPACE();
namespace sennit::cpu::HWY_NAMESPACE {

inline constexpr i64 vector_bytes = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 ? 64
                                    : HWY_TARGET == HWY_AVX2               ? 32
                                                                           : 16;

template <class T>
inline constexpr i64 lanes_of = vector_bytes / i64{sizeof(T)};

template <class T, i64 lanes>
struct VectorType {
  using Type [[gnu::vector_size(lanes * sizeof(T))]] = T;
};

template <class T, i64 lanes = lanes_of<T>>
using Vector = typename VectorType<T, lanes>::Type;

/// `load_vector` and `store_vector` need no alignment.
template <class V>
HWY_INLINE V load_vector(const void* first) {
  V vector;
  __builtin_memcpy(static_cast<void*>(&vector), first, sizeof(vector));
  return vector;
}

template <class V>
HWY_INLINE void store_vector(void* first, V vector) {
  __builtin_memcpy(first, &vector, sizeof(vector));
}

/// Puts `value` in every lane. It subtracts zeros, since adding them would turn -0 into 0.
template <class V, class T>
HWY_INLINE V splat(T value) {
  return value - V{};
}

struct Add {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return a + b;
  }
};

/// Treats `a` and `b` as rows of `width` lanes, and folds the two halves of each row together. The
/// result holds the rows of both, at half the width.
template <std::size_t width, class V, class Fold, std::size_t... lane>
HWY_INLINE V merge_rows(V a, V b, Fold fold, std::index_sequence<lane...> /*lanes*/) {
  constexpr std::size_t half = width / 2;
  return fold(__builtin_shufflevector(a, b, lane / half * width + lane % half...),
              __builtin_shufflevector(a, b, lane / half * width + lane % half + half...));
}

/// Folds a vector's lanes into one value, by repeatedly combining its two halves.
template <class T, i64 lanes, i64 width = lanes, class Fold>
HWY_INLINE T fold_lanes(Vector<T, lanes> row, Fold fold) {
  if constexpr (width == 1) {
    return row[0];
  } else {
    return fold_lanes<T, lanes, width / 2>(
        merge_rows<width>(row, row, fold, std::make_index_sequence<lanes>()), fold);
  }
}

}  // namespace sennit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

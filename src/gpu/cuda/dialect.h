// What kernels are written on, in CUDA. opencl/dialect.h defines the same names.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef uint2 u32x2;
typedef uint4 u32x4;

#define HAS_FLOAT64 1
#define HAS_SUBNORMALS 1
#define HAS_WARPS 1
// Whether an OpenCL compiler takes PTX, for what OpenCL C cannot say.
#define HAS_PTX 0
// Whether either compiler takes the PTX of compute capability 8.0.
#define HAS_AMPERE_PTX (__CUDA_ARCH__ >= 800)
// Whether the cache that all groups share holds some hundreds of KiB for each processor.
#define HAS_LARGE_CACHE (__CUDA_ARCH__ == 800 || __CUDA_ARCH__ >= 890)

#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
// Asks for few enough registers that a processor holds this many groups at once.
#define KERNEL_FITTING(threads, groups) \
  extern "C" __global__ void __launch_bounds__(threads, groups)
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define RESTRICT __restrict__
#define SHARED __shared__
#define IN_SHARED
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

// A kernel's buffer that converts to a pointer of any type, as `void*` does in C.
struct AnyBuffer {
  void* address;
  template <class T>
  __device__ operator T*() const {
    return (T*)address;
  }
};
#define ANY_BUFFER AnyBuffer

#define thread_id() threadIdx.x
#define group_id() blockIdx.x
#define group_barrier() __syncthreads()

// A load of data that is read once, which should not push other data out of the caches.
#define load_stream(pointer) __ldcs(pointer)
#define store_stream(pointer, value) __stcs(pointer, value)
// Brings a line into the cache that all groups share.
#define prefetch_line(pointer) asm volatile("prefetch.global.L2 [%0];" : : "l"(pointer))

// Atomic operations on 32-bit integers, in global or shared memory. Each returns the old value.
#define keep_maximum atomicMax
#define keep_minimum atomicMin
#define add_atomically atomicAdd
#define or_atomically atomicOr
#define compare_and_swap atomicCAS
// The same for 64 bits in global memory, which is defined only where the device has it.
#define add_wide_atomically atomicAdd

// All 32 threads of a warp must call these together. See gpu/kernels/warp.h.
#define warp_barrier() __syncwarp()
#define warp_shuffle(word, lane) __shfl_sync(~0U, word, lane)
#define PTX asm volatile
// An instruction without side effects, which the compiler may move or drop.
#define PURE_PTX asm

#define float_bits __float_as_uint
#define bits_float __uint_as_float
#define double_bits(x) ((u64)__double_as_longlong(x))
#define bits_double(x) __longlong_as_double((i64)(x))
#define multiply_high __umulhi
#define count_ones(word) ((u32)__popc(word))
#define lowest_one(word) ((u32)__ffs(word) - 1)
#define leading_zeros(x) __clzll((i64)(x))
// The low word of the pair (high, low) shifted right by `bits` mod 32.
#define shift_pair __funnelshift_r

#define make_pair make_uint2

FUNCTION u64 join_words(u32 low, u32 high) {
  u64 whole;
  asm("mov.b64 %0, {%1, %2};" : "=l"(whole) : "r"(low), "r"(high));
  return whole;
}

FUNCTION u16 float_to_half(float x) {
  u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
  return half;
}

FUNCTION float half_to_float(u16 half) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
  return x;
}

// CUDA's own overflows at the largest double, however small the other side is.
FUNCTION double finite_hypot(double a, double b) {
  const double longer = fmax(fabs(a), fabs(b));
  return fmin(fabs(a), fabs(b)) < longer * 0x1p-27 ? longer : hypot(a, b);
}
FUNCTION float finite_hypot(float a, float b) { return hypotf(a, b); }
#define hypot finite_hypot

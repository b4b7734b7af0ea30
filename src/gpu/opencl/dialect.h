// What kernels are written on, in OpenCL C 1.2. cuda/dialect.h defines the same names. The driver
// defines HAS_FLOAT64, HAS_SUBNORMALS, HAS_PTX and HAS_AMPERE_PTX.

#pragma OPENCL FP_CONTRACT OFF
#if HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef uint2 u32x2;
typedef uint4 u32x4;

#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define KERNEL_FITTING(threads, groups) KERNEL(threads)
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define RESTRICT restrict
#define SHARED __local
#define IN_SHARED __local
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#define ANY_BUFFER __global void*

#define thread_id() ((u32)get_local_id(0))
#define group_id() ((u32)get_group_id(0))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)

#define load_stream(pointer) (*(pointer))
#define store_stream(pointer, value) (*(pointer) = (value))

#define keep_maximum atomic_max
#define keep_minimum atomic_min
#define add_atomically atomic_add
#define or_atomically atomic_or
#define compare_and_swap atomic_cmpxchg
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define add_wide_atomically atom_add
#endif

#define float_bits as_uint
#define bits_float as_float
#define double_bits as_ulong
#define bits_double as_double
#define multiply_high mul_hi
#define count_ones(word) popcount((u32)(word))
#define lowest_one(word) (31 - clz((u32)(word) & (0 - (u32)(word))))
#define leading_zeros(x) ((int)clz((u64)(x)))

#define make_pair(low, high) ((u32x2)(low, high))

#define HAS_WARPS HAS_PTX
#define HAS_LARGE_CACHE 0

#if HAS_PTX
#define PTX __asm__ volatile
#define PURE_PTX __asm__
#define warp_barrier() PTX("bar.warp.sync -1;" : : : "memory")

FUNCTION u32 warp_shuffle(u32 word, u32 lane) {
  PTX("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lane));
  return word;
}

#define prefetch_line(pointer) __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(pointer))

FUNCTION u64 join_words(u32 low, u32 high) {
  u64 whole;
  __asm__("mov.b64 %0, {%1, %2};" : "=l"(whole) : "r"(low), "r"(high));
  return whole;
}

FUNCTION u32 shift_pair(u32 low, u32 high, u32 bits) {
  __asm__("shf.r.wrap.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(bits));
  return low;
}

FUNCTION u16 float_to_half(float x) {
  u16 bits;
  __asm__("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

FUNCTION float half_to_float(u16 bits) {
  float x;
  __asm__("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
#else
#define prefetch_line(pointer) prefetch(pointer, 1)
#define join_words(low, high) upsample((u32)(high), (u32)(low))
#define shift_pair(low, high, bits) ((u32)(join_words(low, high) >> ((bits)&31)))
// vstore_half may flush subnormals, and the integer forms are the same everywhere.
#define float_to_half encode_float16
#define half_to_float decode_float16
#endif

// The little that differs between the CPU compilers and NVRTC, which has no standard headers and no vector types.
#pragma once

#ifdef __CUDACC__
#define V3_INLINE __device__ __forceinline__
#define V3_RARE __device__ __noinline__
#define V3_LAMBDA
#define V3_UNROLL _Pragma("unroll")
#else
#include <math.h>
#include <string.h>
#if defined(__SSE2__)
#include <immintrin.h>
#endif
#define V3_INLINE inline __attribute__((always_inline))
#define V3_RARE static __attribute__((noinline))
#define V3_LAMBDA __attribute__((always_inline))
#define V3_UNROLL _Pragma("GCC unroll 16")
#endif

typedef unsigned short Brain;  // bfloat16: the top half of a float, so it has a float's range.
typedef long long Int64;

#ifdef __CUDACC__

struct Float4 {
  float lane[4];
  V3_INLINE float& operator[](int i) { return lane[i]; }
  V3_INLINE float operator[](int i) const { return lane[i]; }
};

#define V3_EACH(expression)                      \
  Float4 r;                                      \
  for (int i = 0; i < 4; ++i) r[i] = expression; \
  return r;
#define V3_OPERATOR(op)                                                                                 \
  V3_INLINE Float4 operator op(Float4 a, Float4 b){V3_EACH(a[i] op b[i])} V3_INLINE Float4 operator op( \
      Float4 a, float b){V3_EACH(a[i] op b)} V3_INLINE Float4                                           \
  operator op(float a, Float4 b){V3_EACH(a op b[i])} V3_INLINE void                                     \
  operator op## = (Float4 & a, Float4 b) {                                                              \
    a = a op b;                                                                                         \
  }
V3_OPERATOR(+)
V3_OPERATOR(-)
V3_OPERATOR(*)
V3_OPERATOR(/)

V3_INLINE Float4 lesser(Float4 a, Float4 b){V3_EACH(a[i] < b[i] ? a[i] : b[i])} V3_INLINE Float4
    greater(Float4 a, Float4 b){V3_EACH(a[i] > b[i] ? a[i] : b[i])} V3_INLINE Float4
    floor4(Float4 a){V3_EACH(floorf(a[i]))} V3_INLINE Float4 load4(const float* p){V3_EACH(p[i])} V3_INLINE Float4
    load4(const Brain* p){V3_EACH(__uint_as_float((unsigned)p[i] << 16))} V3_INLINE void store4(float* p, Float4 a) {
  for (int i = 0; i < 4; ++i) p[i] = a[i];
}
// Integer sums are the same in any order, which float sums are not.
V3_INLINE void accumulate(Int64* sum, Int64 value) { atomicAdd((unsigned long long*)sum, (unsigned long long)value); }

#else

typedef float Float4 __attribute__((vector_size(16)));
typedef int Int4 __attribute__((vector_size(16)));

V3_INLINE Float4 lesser(Float4 a, Float4 b) {
#ifdef __SSE2__
  return _mm_min_ps(a, b);
#else
  return a < b ? a : b;
#endif
}
V3_INLINE Float4 greater(Float4 a, Float4 b) {
#ifdef __SSE2__
  return _mm_max_ps(a, b);
#else
  return a > b ? a : b;
#endif
}
#ifdef __AVX2__
V3_INLINE __v8sf lesser(__v8sf a, __v8sf b) { return _mm256_min_ps(a, b); }
V3_INLINE __v8sf greater(__v8sf a, __v8sf b) { return _mm256_max_ps(a, b); }
#endif
V3_INLINE Float4 floor4(Float4 a) {
#ifdef __SSE4_1__
  return _mm_floor_ps(a);
#else
  Float4 whole = __builtin_convertvector(__builtin_convertvector(a, Int4), Float4);
  return whole + __builtin_convertvector(whole > a, Float4);
#endif
}
V3_INLINE Float4 load4(const float* p) {
  Float4 a;
  memcpy(&a, p, sizeof a);
  return a;
}
V3_INLINE Float4 load4(const Brain* p) {
#ifdef __SSE2__
  return (Float4)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64((const __m128i*)p));
#else
  return (Float4)(Int4{p[0], p[1], p[2], p[3]} << 16);
#endif
}
V3_INLINE void store4(float* p, Float4 a) { memcpy(p, &a, sizeof a); }
// The CPU launcher gives each sum to one thread alone, which is faster than a locked add.
V3_INLINE void accumulate(Int64* sum, Int64 value) { *sum += value; }

#endif

static_assert(sizeof(Float4) == 16 && sizeof(Int64) == 8 && sizeof(void*) == 8, "shared types changed size");

template <typename To, typename From>
V3_INLINE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

V3_INLINE Float4 all4(float a) { return Float4{a, a, a, a}; }
V3_INLINE void store_first(float* p, Float4 a, int count) {
  if (count >= 4) return store4(p, a);
  for (int i = 0; i < 3; ++i)
    if (i < count) p[i] = a[i];
}
V3_INLINE Float4 tent_weights(float x, float y) { return Float4{1 - x, x, 1 - x, x} * Float4{1 - y, 1 - y, y, y}; }
V3_INLINE float sum4(Float4 a) { return (a[0] + a[2]) + (a[1] + a[3]); }
V3_INLINE float lesser(float a, float b) { return a < b ? a : b; }
V3_INLINE float greater(float a, float b) { return a > b ? a : b; }
V3_INLINE int lesser(int a, int b) { return a < b ? a : b; }
V3_INLINE int greater(int a, int b) { return a > b ? a : b; }

// A NaN comes out as `low`, so a clamped coordinate is always safe to index with.
template <typename T>
V3_INLINE T clamp(T a, T low, T high) {
  return lesser(greater(a, low), high);
}

// 1 in the first `count` lanes, and 0 in the others.
V3_INLINE Float4 first_lanes(int count) { return clamp((float)count - Float4{0, 1, 2, 3}, all4(0), all4(1)); }

template <typename T>
V3_INLINE T mix(T a, T b, float share) {
  return a + (b - a) * share;
}

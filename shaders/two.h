// The four channels of two pixels at once: one register with AVX2, and two groups of four elsewhere.
#pragma once
#include "portable.h"

#if defined(__AVX2__) && !defined(__CUDACC__)

typedef float Two __attribute__((vector_size(32)));

V3_INLINE Two two_of(float first, float second) {
  return _mm256_blend_ps(_mm256_set1_ps(first), _mm256_set1_ps(second), 0xf0);
}
// a * b + c. Left to choose which of two products to fuse, a compiler may round differently for each channel count.
V3_INLINE Two fused(Two a, Two b, Two c) { return _mm256_fmadd_ps(a, b, c); }
V3_INLINE Float4 fused(Float4 a, Float4 b, Float4 c) { return _mm_fmadd_ps(a, b, c); }
V3_INLINE Two load_twice(const float* p) { return _mm256_broadcast_ps((const __m128*)p); }
V3_INLINE Float4 first_of(Two a) { return _mm256_castps256_ps128(a); }
V3_INLINE Float4 second_of(Two a) { return _mm256_extractf128_ps(a, 1); }

// Two pixels in a row, to be weighted and then given to `pixel_sum`. It reads from one float before them.
V3_INLINE Two load_pixels(const float* p, int channels) {
  if (channels == 3 || channels == 4) return _mm256_loadu_ps(p + channels - 4);
  return _mm256_loadu2_m128(p + channels, p);
}
V3_INLINE Float4 pixel_sum(Two a, int channels) {
  return (channels == 3 ? (Float4)_mm_permute_ps(first_of(a), 0x39) : first_of(a)) + second_of(a);
}

#else

struct Two {
  Float4 first, second;
};

V3_INLINE Two operator+(Two a, Two b) { return {a.first + b.first, a.second + b.second}; }
V3_INLINE Two operator-(Two a, Two b) { return {a.first - b.first, a.second - b.second}; }
V3_INLINE Two operator*(Two a, Two b) { return {a.first * b.first, a.second * b.second}; }
V3_INLINE Two operator*(Two a, float b) { return {a.first * b, a.second * b}; }
V3_INLINE Two lesser(Two a, Two b) { return {lesser(a.first, b.first), lesser(a.second, b.second)}; }
V3_INLINE Two greater(Two a, Two b) { return {greater(a.first, b.first), greater(a.second, b.second)}; }
template <typename T>
V3_INLINE T fused(T a, T b, T c) {
  return a * b + c;
}
V3_INLINE Two two_of(float first, float second) { return {all4(first), all4(second)}; }
V3_INLINE Two load_twice(const float* p) { return {load4(p), load4(p)}; }
V3_INLINE Float4 first_of(Two a) { return a.first; }
V3_INLINE Float4 second_of(Two a) { return a.second; }
V3_INLINE Two load_pixels(const float* p, int channels) { return {load4(p), load4(p + channels)}; }
V3_INLINE Float4 pixel_sum(Two a, int) { return a.first + a.second; }

#endif

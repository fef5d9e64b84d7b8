// Neighbouring pixels of a row, worked on at once: a vector on a processor, and one pixel on a GPU, whose threads
// are its lanes. A kernel that uses them is launched with a column for every LANES pixels.
#pragma once
#include "portable.h"

#ifdef __CUDACC__

const int LANES = 1;
typedef float Lanes;
typedef int LaneInts;
typedef unsigned LaneWords;

V3_INLINE Lanes lane_numbers() { return 0; }
V3_INLINE LaneInts to_ints(Lanes a) { return (int)a; }
template <typename T>
V3_INLINE T lane(T a, int) {
  return a;
}
V3_INLINE Lanes floor_lanes(Lanes a) { return floorf(a); }
V3_INLINE bool any_lane(bool condition) { return condition; }
V3_INLINE Lanes load_lanes(const float* p) { return *p; }
V3_INLINE void store_lanes(float* p, Lanes a) { *p = a; }
V3_INLINE Lanes gather(const float* p, LaneInts index) { return p[index]; }
V3_INLINE void gather_fours(const float* p, LaneInts index, Lanes fours[4]) {
  for (int i = 0; i < 4; ++i) fours[i] = p[index + i];
}
V3_INLINE void gather_mixed_fours(const float* p, const float* q, float share, LaneInts index, Lanes fours[4]) {
  for (int i = 0; i < 4; ++i) fours[i] = mix(p[index + i], q[index + i], share);
}
V3_INLINE void scatter_fours(Brain* p, int, int, const LaneWords fours[4]) {
  for (int i = 0; i < 4; ++i) ((unsigned*)p)[i] = fours[i];
}

#else

#ifdef __AVX2__
const int LANES = 8;
#else
const int LANES = 4;
#endif
typedef float Lanes __attribute__((vector_size(4 * LANES)));
typedef int LaneInts __attribute__((vector_size(4 * LANES)));
typedef unsigned LaneWords __attribute__((vector_size(4 * LANES)));

extern "C" __attribute__((visibility("default"), used)) inline int v3_lanes() { return LANES; }

V3_INLINE LaneInts to_ints(Lanes a) { return __builtin_convertvector(a, LaneInts); }
template <typename T>
V3_INLINE auto lane(const T& a, int i) {
  return a[i];
}
V3_INLINE Lanes load_lanes(const float* p) {
  Lanes a;
  memcpy(&a, p, sizeof a);
  return a;
}
V3_INLINE void store_lanes(float* p, Lanes a) { memcpy(p, &a, sizeof a); }
V3_INLINE Lanes gather(const float* p, LaneInts index) {
  Lanes a = {};
  for (int i = 0; i < LANES; ++i) a[i] = p[index[i]];
  return a;
}

#ifdef __AVX2__
V3_INLINE Lanes lane_numbers() { return Lanes{0, 1, 2, 3, 4, 5, 6, 7}; }
V3_INLINE Lanes floor_lanes(Lanes a) { return _mm256_floor_ps(a); }
V3_INLINE bool any_lane(LaneInts condition) { return _mm256_movemask_ps((Lanes)condition); }
// Each half is a 4x4 matrix.
V3_INLINE void transpose(Lanes m[4]) {
  Lanes a = _mm256_shuffle_ps(m[0], m[1], 0x44), b = _mm256_shuffle_ps(m[0], m[1], 0xee);
  Lanes c = _mm256_shuffle_ps(m[2], m[3], 0x44), d = _mm256_shuffle_ps(m[2], m[3], 0xee);
  m[0] = _mm256_shuffle_ps(a, c, 0x88), m[1] = _mm256_shuffle_ps(a, c, 0xdd);
  m[2] = _mm256_shuffle_ps(b, d, 0x88), m[3] = _mm256_shuffle_ps(b, d, 0xdd);
}
V3_INLINE Lanes load_matrix_row(const float* p, LaneInts index, int i) {
  return _mm256_loadu2_m128(p + index[i + 4], p + index[i]);
}
#else
V3_INLINE Lanes lane_numbers() { return Lanes{0, 1, 2, 3}; }
V3_INLINE Lanes floor_lanes(Lanes a) { return floor4(a); }
V3_INLINE bool any_lane(LaneInts condition) { return condition[0] | condition[1] | condition[2] | condition[3]; }
V3_INLINE void transpose(Lanes m[4]) {
  Lanes a = m[0], b = m[1], c = m[2], d = m[3];
  for (int i = 0; i < 4; ++i) m[i] = Lanes{a[i], b[i], c[i], d[i]};
}
V3_INLINE Lanes load_matrix_row(const float* p, LaneInts index, int i) { return load4(p + index[i]); }
#endif

// For each lane, the four floats that start at its index.
V3_INLINE void gather_fours(const float* p, LaneInts index, Lanes fours[4]) {
  for (int i = 0; i < 4; ++i) fours[i] = load_matrix_row(p, index, i);
  transpose(fours);
}

// The same, from a mix of two arrays.
V3_INLINE void gather_mixed_fours(const float* p, const float* q, float share, LaneInts index, Lanes fours[4]) {
  for (int i = 0; i < 4; ++i) fours[i] = mix(load_matrix_row(p, index, i), load_matrix_row(q, index, i), share);
  transpose(fours);
}

// For each of the first `count` lanes, four words in a row. Lanes lie `stride` numbers apart.
V3_INLINE void scatter_fours(Brain* p, int stride, int count, const LaneWords fours[4]) {
  Lanes m[4] = {(Lanes)fours[0], (Lanes)fours[1], (Lanes)fours[2], (Lanes)fours[3]};
  transpose(m);
  for (int i = 0; i < LANES; ++i) {
    Lanes row = m[i % 4];
    int first = i / 4 * 4;
    Float4 four = {row[first], row[first + 1], row[first + 2], row[first + 3]};
    if (i < count) memcpy(p + i * stride, &four, sizeof four);
  }
}

#endif

V3_INLINE Lanes all_lanes(float a) { return a - Lanes{}; }
V3_INLINE Lanes clamp_lanes(Lanes a, float low, float high) { return clamp(a, all_lanes(low), all_lanes(high)); }

// Two bfloat16 numbers in a word. They are rounded towards zero, or with a `bias` of 0x8000 to the nearest.
V3_INLINE LaneWords brain_pair(Lanes first, Lanes second, unsigned bias = 0) {
  return (same_bits<LaneWords>(first) + bias) >> 16 | ((same_bits<LaneWords>(second) + bias) & 0xffff0000u);
}

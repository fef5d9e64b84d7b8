// Averages pictures across an open shutter, in linear light.
#pragma once
#include "maths.h"

// What to do with each float of a row.
enum Treatment { AVERAGE, AVERAGE_AS_LIGHT, KEEP_LAST };

struct Expose {
  const float* from;
  float* to;
  const int* treatments;  // row_floats of them
  const int* alphas;      // for each float of a row, where in the row its alpha is; null: there is none
  int row_floats;
  float weight;
};

// The sRGB curve, mirrored for negative values and continued above 1.
V3_INLINE float to_light(float code) {
  float size = fabsf(code), curved = two_to_the(2.4f * log_two((size + 0.055f) * (1 / 1.055f)));
  return copysignf(size <= 0.04045f ? size * (1 / 12.92f) : curved, code);
}

V3_INLINE float to_code(float light) {
  float size = fabsf(light), curved = 1.055f * two_to_the(log_two(greater(size, 1e-3f)) * (1 / 2.4f)) - 0.055f;
  return copysignf(size <= 0.0031308f ? size * 12.92f : curved, light);
}

// What colour was premultiplied by, so that the curve sees the colour itself. An empty alpha counts as none, and
// colour brighter than its alpha, such as a glow, as covering that much.
V3_INLINE float premultiplier(const Expose& a, Int64 row_start, int column) {
  if (!a.alphas) return 1;
  float alpha = a.from[row_start + a.alphas[column]], cover = greater(alpha, fabsf(a.from[row_start + column]));
  return alpha > 1e-20f ? lesser(cover, 1.0f) : 1;
}

// Adds a picture to the sum.
V3_INLINE void expose(const Expose& a, int column, int row) {
  Int64 start = (Int64)row * a.row_floats;
  int treatment = a.treatments[column];
  float value = a.from[start + column], cover = premultiplier(a, start, column);
  float light = to_light(value / cover) * cover;
  float sum = a.to[start + column] + (treatment == AVERAGE_AS_LIGHT ? light : value) * a.weight;
  a.to[start + column] = treatment == KEEP_LAST ? value : sum;
}

// Turns the sum back into a picture.
V3_INLINE void develop(const Expose& a, int column, int row) {
  Int64 start = (Int64)row * a.row_floats;
  float sum = a.from[start + column], cover = premultiplier(a, start, column), code = to_code(sum / cover) * cover;
  a.to[start + column] = a.treatments[column] == AVERAGE_AS_LIGHT ? code : sum;
}

#define V3_SHUTTER_KERNELS(KERNEL) KERNEL(expose, Expose) KERNEL(develop, Expose)

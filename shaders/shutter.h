// Averages pictures across an open shutter, in linear light.
#pragma once
#include "maths.h"

// What to do with each float of a row.
enum Treatment { AVERAGE, AVERAGE_AS_LIGHT, KEEP_LAST };

struct Expose {
  const float* picture;
  const int* treatments;  // row_floats of them
  float* sum;
  int row_floats;
  float weight;
  int is_first, is_last;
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

V3_INLINE void expose(const Expose& a, int column, int row) {
  Int64 i = (Int64)row * a.row_floats + column;
  int treatment = a.treatments[column];
  float value = a.picture[i], light = to_light(value), before = a.sum[i];
  float sum = (a.is_first ? 0 : before) + (treatment == AVERAGE_AS_LIGHT ? light : value) * a.weight;
  if (a.is_last) {
    float code = to_code(sum);
    sum = treatment == AVERAGE_AS_LIGHT ? code : treatment == KEEP_LAST ? value : sum;
  }
  a.sum[i] = sum;
}

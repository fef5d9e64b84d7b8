// Averages pictures across an open shutter, in linear light.
#pragma once
#include "maths.h"

// What to do with each float of a row.
enum Treatment { AVERAGE, AVERAGE_AS_LIGHT, KEEP_LAST };

// A `column` is a run of this many floats, so that the CPU makes its choices outside loops, which then vectorise.
#ifdef __CUDACC__
const int EXPOSE_RUN = 1;
#else
const int EXPOSE_RUN = 128;
#endif
const int CURVE_STEPS = 256;

struct Expose {
  const float* from;
  float* to;
  const int* treatments;  // row_floats of them, padded to whole runs
  const int* alphas;      // for each of those, where in the row its alpha is; null: there is none
  const float* curve;     // light at CURVE_STEPS + 1 even steps of code, rising through (0, 0) and (1, 1); null: sRGB
  int row_floats;
  int curved;  // whether anything is AVERAGE_AS_LIGHT
  int first;   // whether the sum starts with this picture
  float weight;
  float lowest_code, code_step;
};

struct Run {
  float at[EXPOSE_RUN];
};

#define V3_OVER_RUN for (int i = 0; i < EXPOSE_RUN; ++i)

V3_INLINE Run load_run(const float* from, int count) {
  Run run;
  memcpy(run.at, from, count * sizeof(float));
  for (int i = count; i < EXPOSE_RUN; ++i) run.at[i] = 0;
  return run;
}

// The sRGB curve, mirrored for negative values and continued above 1.
V3_INLINE float srgb_light(float code) {
  float size = fabsf(code), curved = two_to_the(2.4f * log_two((size + 0.055f) * (1 / 1.055f)));
  return copysignf(size <= 0.04045f ? size * (1 / 12.92f) : curved, code);
}

V3_INLINE float srgb_code(float light) {
  float size = fabsf(light), curved = 1.055f * two_to_the(log_two(greater(size, 1e-3f)) * (1 / 2.4f)) - 0.055f;
  return copysignf(size <= 0.0031308f ? size * 12.92f : curved, light);
}

// A table is read as straight lines, the outer two continued, which `to_code` undoes exactly.
V3_INLINE void to_light(const Expose& a, Run& run) {
  if (!a.curve) {
    V3_OVER_RUN run.at[i] = srgb_light(run.at[i]);
    return;
  }
  float steps_per_code = 1 / a.code_step;
  V3_OVER_RUN {
    float place = (run.at[i] - a.lowest_code) * steps_per_code;
    int step = (int)clamp(place, 0.0f, CURVE_STEPS - 1.0f);
    run.at[i] = mix(a.curve[step], a.curve[step + 1], place - (float)step);
  }
}

V3_INLINE void to_code(const Expose& a, Run& run) {
  if (!a.curve) {
    V3_OVER_RUN run.at[i] = srgb_code(run.at[i]);
    return;
  }
  int steps[EXPOSE_RUN] = {};
  for (int stride = CURVE_STEPS / 2; stride; stride /= 2)
    V3_OVER_RUN steps[i] += stride * (a.curve[steps[i] + stride] <= run.at[i]);
  V3_OVER_RUN {
    float low = a.curve[steps[i]], high = a.curve[steps[i] + 1];
    run.at[i] = a.lowest_code + a.code_step * ((float)steps[i] + (run.at[i] - low) / (high - low));
  }
}

// The run through one of the two curves, where it is light. The curve sees colour without its premultiplication.
// An empty alpha counts as none, and colour brighter than its alpha, such as a glow, as covering that much.
template <bool into_light>
V3_INLINE Run recoded(const Expose& a, const Run& given, const float* row, int start) {
  if (!a.curved) return given;
  Run run = given, cover;
  if (a.alphas) {
    float mirror = a.curve ? 0.0f : -1.0f;  // Only the sRGB curve also takes -1 to -1.
    V3_OVER_RUN cover.at[i] = row[a.alphas[start + i]];
    V3_OVER_RUN {
      float alpha = cover.at[i], glow = greater(run.at[i], run.at[i] * mirror);
      cover.at[i] = alpha > 1e-20f ? lesser(greater(alpha, glow), 1.0f) : 1;
      run.at[i] /= cover.at[i];
    }
  }
  into_light ? to_light(a, run) : to_code(a, run);
  if (a.alphas) V3_OVER_RUN run.at[i] *= cover.at[i];
  V3_OVER_RUN run.at[i] = a.treatments[start + i] == AVERAGE_AS_LIGHT ? run.at[i] : given.at[i];
  return run;
}

// Adds a picture to the sum.
V3_INLINE void expose(const Expose& a, int column, int row) {
  int start = column * EXPOSE_RUN, count = lesser(EXPOSE_RUN, a.row_floats - start);
  const float* from = a.from + (Int64)row * a.row_floats;
  float* to = a.to + (Int64)row * a.row_floats + start;
  Run light = recoded<true>(a, load_run(from + start, count), from, start);
  for (int i = 0; i < count; ++i) {
    float sum = (a.first ? 0.0f : to[i]) + light.at[i] * a.weight;
    to[i] = a.treatments[start + i] == KEEP_LAST ? light.at[i] : sum;
  }
}

// Turns the sum back into a picture.
V3_INLINE void develop(const Expose& a, int column, int row) {
  int start = column * EXPOSE_RUN, count = lesser(EXPOSE_RUN, a.row_floats - start);
  const float* from = a.from + (Int64)row * a.row_floats;
  Run codes = recoded<false>(a, load_run(from + start, count), from, start);
  memcpy(a.to + (Int64)row * a.row_floats + start, codes.at, count * sizeof(float));
}

#define V3_SHUTTER_KERNELS(KERNEL) KERNEL(expose, Expose) KERNEL(develop, Expose)

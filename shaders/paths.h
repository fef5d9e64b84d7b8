// Carries the paths of two neighbouring frames to a time between them. The result is a grid of offsets, in source
// pixels, from each place at that time to where its content lies in the earlier (x, y) and the later frame (x, y).
#pragma once
#include "portable.h"

const int PATH_FLOATS = 5;   // flow x, y to the other frame; bend x, y; trust from 0 to 1
const int SUM_INTEGERS = 5;  // four weighted offsets, and the weight
const float WEIGHT_UNIT = 16777216.0f, OFFSET_UNIT = 1024.0f;

struct Carry {
  const float* paths;  // 2 frames x rows x columns x PATH_FLOATS
  Int64* sums;         // (rows + 2) x (columns + 2) x SUM_INTEGERS, zeroed; the rim takes what falls just outside
  float* offsets;      // rows x columns x 4
  int columns, rows;
  float cells_per_pixel_x, cells_per_pixel_y;
  float share;     // of the way from the earlier frame to the later
  float gains[2];  // on each frame's trust
};

struct Travel {
  Float4 offsets;
  float x, y, weight;
};

V3_INLINE Travel travel(const Carry& a, int side, int column, int row) {
  const float* path = a.paths + ((Int64)(side * a.rows + row) * a.columns + column) * PATH_FLOATS;
  float gone = side ? 1 - a.share : a.share;
  float x = gone * (path[0] + (gone - 1) * path[2]), y = gone * (path[1] + (gone - 1) * path[3]);
  Float4 ends = side ? Float4{path[0], path[1], 0, 0} : Float4{0, 0, path[0], path[1]};
  return {ends - Float4{x, y, x, y}, x, y, path[4] * (1 - gone) * (side ? a.gains[1] : a.gains[0])};
}

V3_INLINE Int64* sums_at(const Carry& a, int column, int row) {
  return a.sums + ((Int64)(row + 1) * (a.columns + 2) + column + 1) * SUM_INTEGERS;
}

// `row` runs over both frames' rows.
V3_INLINE void splat(const Carry& a, int column, int row) {
  int side = row >= a.rows;
  row -= side * a.rows;
  Travel t = travel(a, side, column, row);
  float x = column + 1 + t.x * a.cells_per_pixel_x, y = row + 1 + t.y * a.cells_per_pixel_y;
  if (!(x >= 0 && x < a.columns + 1 && y >= 0 && y < a.rows + 1)) return;
  int left = (int)x, top = (int)y;
  x -= left, y -= top;
  Float4 weights = tent_weights(x, y) * (t.weight * WEIGHT_UNIT);
  Float4 offsets = floor4(t.offsets * OFFSET_UNIT + 0.5f);
  for (int corner = 0; corner < 4; ++corner) {
    Int64* sums = sums_at(a, left - 1 + (corner & 1), top - 1 + (corner >> 1));
    Int64 weight = (Int64)weights[corner];
    for (int i = 0; i < 4; ++i) accumulate(sums + i, weight * (Int64)offsets[i]);
    accumulate(sums + 4, weight);
  }
}

V3_INLINE void resolve(const Carry& a, int column, int row) {
  Int64 total[SUM_INTEGERS] = {};
  for (int y = -1; y <= 1; ++y)
    for (int x = -1; x <= 1; ++x)
      for (int i = 0; i < SUM_INTEGERS; ++i)
        total[i] += sums_at(a, column + x, row + y)[i] * ((2 - x * x) * (2 - y * y));
  Float4 offsets = Float4{(float)total[0], (float)total[1], (float)total[2], (float)total[3]} * (1 / OFFSET_UNIT);
  // Where no path lands, the paths that start here stand in. Elsewhere their weight is too small to count.
  const float stand_in = 256;
  Float4 local = mix(travel(a, 0, column, row).offsets, travel(a, 1, column, row).offsets, a.share);
  store4(a.offsets + ((Int64)row * a.columns + column) * 4,
         (offsets + local * stand_in) / ((float)total[4] + stand_in));
}

#define V3_PATHS_KERNELS(KERNEL) KERNEL(splat, Carry) KERNEL(resolve, Carry)

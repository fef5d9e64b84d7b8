// One output pixel: follow the offsets into the frames on either side, interpolate each, add its field, and mix.
#pragma once
#include "field.h"
#include "filter.h"

// A voxel is its latent, then for each group of four channels: their gain on the field's value, and how far above
// and below the voxel's own pixel detail may take them.
const int GROUP_BRAINS = 12;

struct Side {
  const float* pixels;
  const Brain* voxels;  // null: the interpolated source alone
  const float* table;
  Field field;
};

struct Sample {
  Side sides[2];
  const float* offsets;         // from `resolve`; null: nothing moves
  const unsigned char* copied;  // per channel, whether it takes the nearest pixel; null: none does
  float* out;
  int side_count;
  int is_tabled;  // 0: the field is summed directly, term by term
  int width, height, channels;
  int columns, rows;  // of the offsets
  int out_width;
  float left, top, step_x, step_y;
  float share;  // of the later frame
  float slack;  // 0 to 1: how much of a voxel's room for detail is granted
};

V3_INLINE Float4 offsets_at(const Sample& a, float x, float y) {
  float u = clamp(x * ((float)a.columns / a.width) - 0.5f, 0.0f, a.columns - 1.0f);
  float v = clamp(y * ((float)a.rows / a.height) - 0.5f, 0.0f, a.rows - 1.0f);
  int column = lesser((int)u, a.columns - 2), row = lesser((int)v, a.rows - 2);  // The grid is at least 2x2.
  const float* above = a.offsets + ((Int64)row * a.columns + column) * 4;
  const float* below = above + a.columns * 4;
  return mix(mix(load4(above), load4(below), v - row), mix(load4(above + 4), load4(below + 4), v - row), u - column);
}

// Positions are x, y in the earlier frame and x, y in the later, with pixel centres at whole numbers.
V3_INLINE Float4 unmoved(const Sample& a, int column, int row) {
  return Float4{a.step_x, 0, a.step_x, 0} * (float)column + Float4{0, a.step_y, 0, a.step_y} * (float)row +
         (Float4{a.left, a.top, a.left, a.top} + 0.5f * Float4{a.step_x, a.step_y, a.step_x, a.step_y} - 0.5f);
}

V3_INLINE Float4 extent(const Sample& a) {
  return Float4{(float)a.width, (float)a.height, (float)a.width, (float)a.height};
}

V3_INLINE Float4 moved(const Sample& a, Float4 home) {
  return a.offsets ? home + offsets_at(a, home[0] + 0.5f, home[1] + 0.5f) : home;
}

// Most pixels lie well inside both frames and are not reduced, and the code for them tests for nothing else.
V3_INLINE bool is_usual(const Sample& a, Float4 home, Float4 at) {
  bool allowed = a.step_x <= 1 && a.step_y <= 1 && a.is_tabled;
  return all_between(all4(1), lesser(home, at), greater(home, at), allowed ? extent(a) - 3.0f : all4(0));
}

template <bool usual>
V3_INLINE void add_field(const Sample& a, const Side& s, Float4 at, int x, int y, float u, float v, int channel,
                         Filtered& f) {
  int stride = s.field.latent_width + (a.channels + 3) / 4 * GROUP_BRAINS;
  int right = usual || x + 1 < a.width ? stride : 0, below = usual || y + 1 < a.height ? stride * a.width : 0;
  const Brain* first = s.voxels + ((Int64)y * a.width + x) * stride;
  const Brain* const voxels[4] = {first, first + right, first + below, first + below + right};
  Float4 detail = usual || a.is_tabled ? tabled_sum(s.field, s.table, voxels, u, v)
                                       : direct_sum(s.field, voxels, u, v, at[2] - at[0], at[3] - at[1]);
  Float4 tent = tent_weights(u, v), low = all4(0), high = all4(0);
  for (int corner = 0; corner < 4; ++corner) {
    const Brain* group = voxels[corner] + s.field.latent_width + channel / 4 * GROUP_BRAINS;
    f.value += load4(group) * detail[corner];
    high += (f.near[corner] + load4(group + 4)) * tent[corner];
    low += (f.near[corner] - load4(group + 8)) * tent[corner];
  }
  f.low = mix(f.low, lesser(f.low, low), a.slack), f.high = mix(f.high, greater(f.high, high), a.slack);
}

template <bool usual, int side>
V3_INLINE Float4 side_value(const Sample& a, Float4 at, const Taps& taps, int channel) {
  const Side& s = a.sides[side];
  const int X = 2 * side, Y = X + 1;
  Image image = {s.pixels, a.width, a.height, a.channels};
  Filtered f = usual
                   ? filter_inside(image, taps, X, Y, channel)
                   : filter_anywhere(image, at, taps, X, Y, greater(a.step_x, 1.0f), greater(a.step_y, 1.0f), channel);
  int x = taps.pixel[X], y = taps.pixel[Y];
  if (s.voxels) add_field<usual>(a, s, at, x, y, at[X] - x, at[Y] - y, channel, f);
  return clamp(f.value, f.low, f.high);
}

// `coverage` is the part of the pixel that lies on the frame.
template <bool usual>
V3_INLINE void shade(const Sample& a, Float4 at, const Taps& taps, float share, float coverage, int column, int row) {
  float* out = a.out + ((Int64)row * a.out_width + column) * a.channels;
  for (int channel = 0; channel < a.channels; channel += 4) {
    Float4 value = all4(0);
    if (usual || coverage > 0) {
      value = side_value<usual, 0>(a, at, taps, channel);
      if (a.side_count == 2) value = value * (1 - share) + side_value<usual, 1>(a, at, taps, channel) * share;
      if (!usual) value *= all4(coverage);
    }
    store_first(out + channel, value, a.channels - channel);
  }
  if (!a.copied) return;
  bool later = a.side_count == 2 && share >= 0.5f;
  Image image = {later ? a.sides[1].pixels : a.sides[0].pixels, a.width, a.height, a.channels};
  at = at + 0.5f;
  const float* nearest = pixel_at(image, (int)(later ? at[2] : at[0]), (int)(later ? at[3] : at[1]), 0);
  for (int channel = 0; channel < a.channels; ++channel)
    if (a.copied[channel]) out[channel] = coverage >= 0.5f ? nearest[channel] : 0;
}

V3_RARE void shade_anywhere(const Sample& a, Float4 home, Float4 wanted, int column, int row) {
  Float4 last = extent(a) - 1.0f, step = {a.step_x, a.step_y, a.step_x, a.step_y}, zero = all4(0);
  // The tolerance absorbs float32's rounding, so that a view which fits the frame is wholly covered.
  Float4 overhang = greater(step * 0.5f - home - 0.51f, zero) + greater(step * 0.5f + home - last - 0.51f, zero);
  Float4 covered = greater(1.0f - overhang / step, zero);
  // Content that has left one frame is taken from the other.
  wanted += clamp(home, zero, last) - home;
  Float4 at = clamp(wanted, zero, last), beyond = (wanted - at) * (wanted - at);
  float earlier = (1 - a.share) / (1 + 2 * (beyond[0] + beyond[1])),
        later = a.share / (1 + 2 * (beyond[2] + beyond[3]));
  shade<false>(a, at, taps_at(at), later / (earlier + later), covered[0] * covered[1], column, row);
}

V3_INLINE void sample(const Sample& a, int column, int row) {
  Float4 home = unmoved(a, column, row), at = moved(a, home);
  if (is_usual(a, home, at))
    shade<true>(a, at, taps_at(at), a.share, 1, column, row);
  else
    shade_anywhere(a, home, at, column, row);
}

#define V3_SAMPLE_KERNELS(KERNEL) KERNEL(sample, Sample)

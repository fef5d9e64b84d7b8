// One output pixel: follow the offsets into the frames on either side, interpolate each, add its field, and mix.
#pragma once
#include "field.h"
#include "filter.h"

// A voxel is its latent, then for each group of four channels: their gain on the field's value, and how far above
// and below the voxel's own pixel a thin line or a dot may peak.
const int GROUP_BRAINS = 12;

struct Side {
  const float* pixels;
  const Brain* voxels;  // null: the interpolated source alone
  const float* table;   // null: the direct sum
  Field field;
};

struct Sample {
  Side sides[2];
  const float* offsets;         // from `resolve`; null: nothing moves
  const unsigned char* copied;  // per channel, whether it takes the nearest pixel; null: none does
  float* out;
  int side_count;
  int width, height, channels;
  int columns, rows;  // of the offsets
  int out_width, out_height;
  float left, top, step_x, step_y;
  float share;  // of the later frame
  float slack;  // 0 to 1: how much of a voxel's room to peak is granted
};

// Where one output pixel reads.
struct Reach {
  Float4 at;  // x, y in the earlier frame and x, y in the later, within the frames
  float share, coverage;
};

V3_INLINE Float4 offsets_at(const Sample& a, float x, float y) {
  float u = clamp(x * ((float)a.columns / a.width) - 0.5f, 0.0f, a.columns - 1.0f);
  float v = clamp(y * ((float)a.rows / a.height) - 0.5f, 0.0f, a.rows - 1.0f);
  int column = lesser((int)u, a.columns - 2), row = lesser((int)v, a.rows - 2);  // The grid is at least 2x2.
  const float* above = a.offsets + ((Int64)row * a.columns + column) * 4;
  const float* below = above + a.columns * 4;
  return mix(mix(load4(above), load4(below), v - row), mix(load4(above + 4), load4(below + 4), v - row), u - column);
}

// The part of an output pixel that lies on the frame, along one axis. The tolerance absorbs float32's rounding.
V3_INLINE float covered(float centre, float step, int size) {
  float overhang = greater(step / 2 - centre - 0.01f, 0.0f) + greater(centre + step / 2 - size - 0.01f, 0.0f);
  return greater(1 - overhang * (1 / step), 0.0f);
}

V3_INLINE Reach locate(const Sample& a, int column, int row) {
  float x = a.left + (column + 0.5f) * a.step_x, y = a.top + (row + 0.5f) * a.step_y;
  Reach r = {Float4{x, y, x, y} - 0.5f, a.share, covered(x, a.step_x, a.width) * covered(y, a.step_y, a.height)};
  Float4 last = {a.width - 1.0f, a.height - 1.0f, a.width - 1.0f, a.height - 1.0f};
  r.at = clamp(r.at, all4(0), last);
  if (!a.offsets) return r;
  Float4 wanted = r.at + offsets_at(a, x, y);
  r.at = clamp(wanted, all4(0), last);
  // Content that has left one frame is taken from the other.
  Float4 beyond = (wanted - r.at) * (wanted - r.at);
  if (sum4(beyond) > 0) {
    float earlier = (1 - a.share) / (1 + 2 * (beyond[0] + beyond[1])), later = a.share / (1 + 2 * (beyond[2] + beyond[3]));
    r.share = later / (earlier + later);
  }
  return r;
}

V3_INLINE void add_field(const Sample& a, int side, Float4 at, int channel, Filtered& f) {
  const Side& s = a.sides[side];
  Image image = {s.pixels, a.width, a.height, a.channels};
  int x = (int)at[2 * side], y = (int)at[2 * side + 1];
  float u = at[2 * side] - x, v = at[2 * side + 1] - y;
  int stride = s.field.latent_width + (a.channels + 3) / 4 * GROUP_BRAINS;
  int right = x + 1 < a.width ? stride : 0, below = y + 1 < a.height ? stride * a.width : 0;
  const Brain* first = s.voxels + ((Int64)y * a.width + x) * stride;
  const Brain* const voxels[4] = {first, first + right, first + below, first + below + right};
  Float4 detail = s.table ? tabled_sum(s.field, s.table, voxels, u, v)
                          : direct_sum(s.field, voxels, u, v, at[2] - at[0], at[3] - at[1]);
  bool inside = is_inside(image, x, y);
  for (int corner = 0; corner < 4; ++corner) {
    const Brain* group = voxels[corner] + s.field.latent_width + channel / 4 * GROUP_BRAINS;
    int column = x + (corner & 1), row = y + (corner >> 1);
    Float4 pixel = inside ? load4(pixel_at(image, column, row, channel)) : load_anywhere(image, column, row, channel);
    f.value += load4(group) * detail[corner];
    f.high = greater(f.high, pixel + load4(group + 4) * a.slack);
    f.low = lesser(f.low, pixel - load4(group + 8) * a.slack);
  }
}

V3_INLINE Float4 side_value(const Sample& a, int side, const Reach& r, int channel) {
  Image image = {a.sides[side].pixels, a.width, a.height, a.channels};
  float x = r.at[2 * side], y = r.at[2 * side + 1];
  int column = (int)x, row = (int)y;
  Filtered f;
  if (a.step_x <= 1 && a.step_y <= 1 && is_inside(image, column, row))
    f = filter_inside(image, column, row, four_weights(x - column), four_weights(y - row), channel);
  else
    f = filter_anywhere(image, x, y, greater(a.step_x, 1.0f), greater(a.step_y, 1.0f), channel);
  if (a.sides[side].voxels) add_field(a, side, r.at, channel, f);
  return clamp(f.value, f.low, f.high);
}

V3_INLINE void shade(const Sample& a, const Reach& r, int column, int row) {
  float* out = a.out + ((Int64)row * a.out_width + column) * a.channels;
  for (int channel = 0; channel < a.channels; channel += 4) {
    Float4 value = all4(0);
    if (r.coverage > 0) {
      value = side_value(a, 0, r, channel);
      if (a.side_count == 2) {
        Float4 later = side_value(a, 1, r, channel);
        value += later * r.share - value * r.share;  // Cannot overflow, unlike a difference of the two.
      }
      value *= all4(r.coverage);
    }
    for (int i = 0; i < 4; ++i)
      if (channel + i < a.channels) out[channel + i] = value[i];
  }
  if (!a.copied) return;
  int side = a.side_count == 2 && r.share >= 0.5f;
  Image image = {a.sides[side].pixels, a.width, a.height, a.channels};
  const float* nearest = pixel_at(image, (int)(r.at[2 * side] + 0.5f), (int)(r.at[2 * side + 1] + 0.5f), 0);
  for (int channel = 0; channel < a.channels; ++channel)
    if (a.copied[channel]) out[channel] = r.coverage >= 0.5f ? nearest[channel] : 0;
}

V3_INLINE void sample(const Sample& a, int column, int row) { shade(a, locate(a, column, row), column, row); }

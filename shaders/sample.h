// One output pixel: follow the offsets into the frames on either side, interpolate each, add its field, and mix.
#pragma once
#include "field.h"
#include "filter.h"
#include "grain.h"

// A voxel is its latent, then for each group of four channels: their gain on the field's value, and how far above
// and below the voxel's own pixel detail may take them.
const int GROUP_BRAINS = 12;

struct Side {
  const float* pixels;
  const Brain* voxels;  // null: the interpolated source alone
  const float* table;
  const unsigned char* mask;  // the front layer's cover, from 1 to 254, or 0 or 255 away from its edge; or null
  Field field;
};

// How one layer moves. All are grids of rows x columns x 4.
struct Motion {
  const float* offsets;  // from `resolve`; null: nothing moves
  const float* grain;    // from `weave`; null: an even mix
  const float* weights;  // how well each frame shows the content, in the first two of four; null: equally
};

struct Sample {
  Side sides[2];
  Motion back, front;           // There is a front layer only where the sides have masks.
  const unsigned char* copied;  // per channel, whether it takes the nearest pixel; null: none does
  const float* grainy;          // per channel, padded to fours: 1, or 0 to mix it evenly; null: all are 1
  float* out;
  int side_count;
  int is_tabled;  // 0: the field is summed directly, term by term
  int width, height, channels;
  int columns, rows;  // of the motions' grids
  int out_width;
  float left, top, step_x, step_y;
  float share;        // of the later frame
  float slack;        // 0 to 1: how much of a voxel's room for detail is granted
  float crisp;        // see `catmull_rom`
  float field_yield;  // 0 to 1: how much of the field is left out where grain is kept
};

// Where a point lies among the cells of the motions' grids.
struct Cell {
  int first;
  float u, v;
};

V3_INLINE Cell cell_at(const Sample& a, Float4 home) {
  float u = clamp((home[0] + 0.5f) * ((float)a.columns / a.width) - 0.5f, 0.0f, a.columns - 1.0f);
  float v = clamp((home[1] + 0.5f) * ((float)a.rows / a.height) - 0.5f, 0.0f, a.rows - 1.0f);
  int column = lesser((int)u, a.columns - 2), row = lesser((int)v, a.rows - 2);  // The grid is at least 2x2.
  return {(row * a.columns + column) * 4, u - column, v - row};
}

V3_INLINE Float4 grid_at(const Sample& a, const float* grid, Cell c) {
  const float *above = grid + c.first, *below = above + a.columns * 4;
  return mix(mix(load4(above), load4(below), c.v), mix(load4(above + 4), load4(below + 4), c.v), c.u);
}

// Positions are x, y in the earlier frame and x, y in the later, with pixel centres at whole numbers.
V3_INLINE Float4 unmoved(const Sample& a, int column, int row) {
  return Float4{a.step_x, 0, a.step_x, 0} * (float)column + Float4{0, a.step_y, 0, a.step_y} * (float)row +
         (Float4{a.left, a.top, a.left, a.top} + 0.5f * Float4{a.step_x, a.step_y, a.step_x, a.step_y} - 0.5f);
}

V3_INLINE Float4 extent(const Sample& a) {
  return Float4{(float)a.width, (float)a.height, (float)a.width, (float)a.height};
}

// Where a layer's content lies in the two frames, and the later one's share: with grain kept, and in an even mix.
struct Place {
  Float4 at;
  float share, even_share;
  float field_gain;
};

// Where one frame shows the content less well than the other, its share goes to the other.
V3_INLINE Place reweighted(Place p, float earlier, float later) {
  float even = p.even_share * later / ((1 - p.even_share) * earlier + p.even_share * later);
  return {p.at, clamp(even + (p.share - p.even_share) * lesser(earlier, later), 0.0f, 1.0f), even, p.field_gain};
}

V3_INLINE Place moved(const Sample& a, Motion motion, Float4 home) {
  if (!motion.offsets) return {home, a.share, a.share, 1};
  Cell cell = cell_at(a, home);
  Float4 offsets = grid_at(a, motion.offsets, cell);
  Place p = {home + offsets, a.share, a.share, 1};
  if (motion.grain) {
    Float4 grain = grid_at(a, motion.grain, cell);
    p = {home + snapped(grain, offsets), picked_share(grain, a.share), a.share, 1 - a.field_yield * grain[PICK]};
  }
  if (!motion.weights) return p;
  Float4 weights = grid_at(a, motion.weights, cell);
  return reweighted(p, weights[0], weights[1]);
}

// Most pixels lie well inside both frames and are not reduced, and the code for them tests for nothing else.
V3_INLINE bool is_inside(const Sample& a, Float4 home, Float4 at) {
  bool allowed = a.step_x <= 1 && a.step_y <= 1 && a.is_tabled;
  return all_between(all4(1), lesser(home, at), greater(home, at), allowed ? extent(a) - 3.0f : all4(0));
}

V3_INLINE bool masks_are(const Sample& a, Float4 at, int value) {
  at = clamp(at + 0.5f, all4(0), extent(a) - 1.0f);
  return a.sides[0].mask[(Int64)at[1] * a.width + (int)at[0]] == value &&
         a.sides[1].mask[(Int64)at[3] * a.width + (int)at[2]] == value;
}

// Whether one layer alone shows at a pixel, clear of the borders. `p` comes in as the back's place, and leaves as its.
V3_INLINE bool is_usual(const Sample& a, Float4 home, Place& p) {
  if (a.sides[0].mask) {
    Place front = moved(a, a.front, home);
    if (masks_are(a, front.at, 255))
      p = front;
    else if (!masks_are(a, front.at, 0) || !masks_are(a, p.at, 0))
      return false;
  }
  return is_inside(a, home, p.at);
}

template <bool usual>
V3_INLINE void add_field(const Sample& a, const Side& s, const Place& p, int x, int y, float u, float v, int channel,
                         Filtered& f) {
  int stride = s.field.latent_width + (a.channels + 3) / 4 * GROUP_BRAINS;
  int right = usual || x + 1 < a.width ? stride : 0, below = usual || y + 1 < a.height ? stride * a.width : 0;
  const Brain* first = s.voxels + ((Int64)y * a.width + x) * stride;
  const Brain* const voxels[4] = {first, first + right, first + below, first + below + right};
  Float4 detail = usual || a.is_tabled ? tabled_sum(s.field, s.table, voxels, u, v)
                                       : direct_sum(s.field, voxels, u, v, p.at[2] - p.at[0], p.at[3] - p.at[1]);
  detail = detail * p.field_gain;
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
V3_INLINE Float4 side_value(const Sample& a, const Place& p, const Taps& taps, int channel) {
  Float4 at = p.at;
  const Side& s = a.sides[side];
  const int X = 2 * side, Y = X + 1;
  Image image = {s.pixels, a.width, a.height, a.channels};
  Filtered f = usual ? filter_inside(image, taps, X, Y, channel)
                     : filter_anywhere(image, at, taps, X, Y, greater(a.step_x, 1.0f), greater(a.step_y, 1.0f), a.crisp,
                                       channel);
  int x = taps.pixel[X], y = taps.pixel[Y];
  if (s.voxels) add_field<usual>(a, s, p, x, y, at[X] - x, at[Y] - y, channel, f);
  return clamp(f.value, f.low, f.high);
}

template <bool usual>
V3_INLINE Float4 mixed(const Sample& a, const Place& p, const Taps& taps, int channel) {
  Float4 value = side_value<usual, 0>(a, p, taps, channel);
  if (a.side_count == 1) return value;
  Float4 share = a.grainy ? p.even_share + load4(a.grainy + channel) * (p.share - p.even_share) : all4(p.share);
  return value * (1.0f - share) + side_value<usual, 1>(a, p, taps, channel) * share;
}

V3_INLINE float* output_at(const Sample& a, int column, int row) {
  return a.out + ((Int64)row * a.out_width + column) * a.channels;
}

V3_INLINE void copy_ids(const Sample& a, const Place& p, bool on_frame, float* out) {
  bool later = a.side_count == 2 && p.even_share >= 0.5f;
  Image image = {later ? a.sides[1].pixels : a.sides[0].pixels, a.width, a.height, a.channels};
  Float4 at = p.at + 0.5f;
  const float* nearest = pixel_at(image, (int)(later ? at[2] : at[0]), (int)(later ? at[3] : at[1]), 0);
  for (int channel = 0; channel < a.channels; ++channel)
    if (a.copied[channel]) out[channel] = on_frame ? nearest[channel] : 0;
}

V3_INLINE void shade(const Sample& a, const Place& p, const Taps& taps, float* out) {
  for (int channel = 0; channel < a.channels; channel += 4)
    store_first(out + channel, mixed<true>(a, p, taps, channel), a.channels - channel);
  if (a.copied) copy_ids(a, p, true, out);
}

// The front layer's cover at a point on the frame.
V3_INLINE float cover_at(const Sample& a, const unsigned char* mask, float x, float y) {
  int left = (int)x, top = (int)y, right = left + 1 < a.width, below = top + 1 < a.height ? a.width : 0;
  const unsigned char* p = mask + (Int64)top * a.width + left;
  Float4 corners = {(float)p[0], (float)p[right], (float)p[below], (float)p[below + right]};
  return lesser(sum4(greater(corners - 1.0f, all4(0)) * tent_weights(x - left, y - top)) * (1 / 252.9f), 1.0f);
}

V3_INLINE Place moved_on_frame(const Sample& a, Motion motion, Float4 home) {
  Place p = moved(a, motion, home);
  Float4 last = extent(a) - 1.0f, wanted = p.at + (clamp(home, all4(0), last) - home);
  p.at = clamp(wanted, all4(0), last);
  Float4 beyond = (wanted - p.at) * (wanted - p.at);
  return reweighted(p, 1 / (1 + 2 * (beyond[0] + beyond[1])), 1 / (1 + 2 * (beyond[2] + beyond[3])));
}

// For borders, reductions and layers.
V3_RARE void shade_anywhere(const Sample& a, Float4 home, float* out) {
  Float4 last = extent(a) - 1.0f, step = {a.step_x, a.step_y, a.step_x, a.step_y}, zero = all4(0);
  // The tolerance absorbs float32's rounding, so that a view which fits the frame is wholly covered.
  Float4 overhang = greater(step * 0.5f - home - 0.51f, zero) + greater(step * 0.5f + home - last - 0.51f, zero);
  Float4 covered = greater(1.0f - overhang / step, zero);
  float coverage = covered[0] * covered[1], cover = 0;

  Place layers[2] = {moved_on_frame(a, a.back, home)};
  if (a.sides[0].mask) {
    layers[1] = moved_on_frame(a, a.front, home);
    auto covers = [&](int layer, int side) {
      return cover_at(a, a.sides[side].mask, layers[layer].at[2 * side], layers[layer].at[2 * side + 1]);
    };
    // The back layer comes from the frame that does not hide it. Where both do, the front's motion has to serve.
    float earlier = covers(0, 0), later = covers(0, 1);
    layers[0] = reweighted(layers[0], 1.00001f - earlier, 1.00001f - later);
    cover = greater(mix(covers(1, 0), covers(1, 1), layers[1].even_share), earlier * later);
  }
  for (int channel = 0; channel < a.channels; channel += 4) {
    Float4 value = zero;
    for (int layer = 0; layer < 2; ++layer) {
      float weight = coverage * (layer ? cover : 1 - cover);
      if (!(weight > 0)) continue;
      const Place& p = layers[layer];
      Taps taps = taps_at(p.at, a.crisp);
      value +=
          weight * (is_inside(a, home, p.at) ? mixed<true>(a, p, taps, channel) : mixed<false>(a, p, taps, channel));
    }
    store_first(out + channel, value, a.channels - channel);
  }
  if (a.copied) copy_ids(a, layers[cover >= 0.5f], coverage >= 0.5f, out);
}

V3_INLINE void sample(const Sample& a, int column, int row) {
  Float4 home = unmoved(a, column, row);
  Place p = moved(a, a.back, home);
  if (is_usual(a, home, p))
    shade(a, p, taps_at(p.at, a.crisp), output_at(a, column, row));
  else
    shade_anywhere(a, home, output_at(a, column, row));
}

#define V3_SAMPLE_KERNELS(KERNEL) KERNEL(sample, Sample)

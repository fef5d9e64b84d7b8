// One output pixel: follow the offsets into the frames on either side, interpolate each, add its field, and mix.
#pragma once
#include "field.h"
#include "filter.h"
#include "places.h"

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

// Most pixels lie well inside both frames and are not reduced, and the code for them tests for nothing else.
// This gives 1 for those, and 0 for others. `x` and `y` are where they lie unmoved.
V3_INLINE Lanes are_inside(const Sample& a, Lanes x, float y, const Places& p) {
  bool allowed = a.step_x <= 1 && a.step_y <= 1 && a.is_tabled && y >= 2 && y < a.height - 3;
  Lanes least = lesser(lesser(x, lesser(p.at[0], p.at[1])), lesser(p.at[2], p.at[3]));
  Lanes right = greater(x, greater(p.at[0], p.at[2])), bottom = greater(p.at[1], p.at[3]);
  return (least >= 2.0f) & (right < a.width - 3.0f) & (bottom < a.height - 3.0f) ? all_lanes(allowed) : Lanes{};
}

V3_INLINE Float4 last_pixel(const Sample& a) {
  return Float4{(float)a.width, (float)a.height, (float)a.width, (float)a.height} - 1.0f;
}

V3_INLINE bool masks_are(const Sample& a, Float4 at, int value) {
  at = clamp(at + 0.5f, all4(0), last_pixel(a));
  return a.sides[0].mask[(Int64)at[1] * a.width + (int)at[0]] == value &&
         a.sides[1].mask[(Int64)at[3] * a.width + (int)at[2]] == value;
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
  detail = detail * (1 - a.field_yield * p.kept);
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
V3_INLINE Float4 finished(const Sample& a, const Place& p, int channel, Filtered f) {
  float x = p.at[2 * side], y = p.at[2 * side + 1];
  if (a.sides[side].voxels) add_field<usual>(a, a.sides[side], p, (int)x, (int)y, x - (int)x, y - (int)y, channel, f);
  return clamp(f.value, f.low, f.high);
}

// `filter` interpolates a side.
template <bool usual, typename Filter>
V3_INLINE Float4 mixed(const Sample& a, const Place& p, int channel, Filter filter) {
  auto image = [&](int side) V3_LAMBDA { return Image{a.sides[side].pixels, a.width, a.height, a.channels}; };
  Float4 value = finished<usual, 0>(a, p, channel, filter(image(0), 0));
  if (a.side_count == 1) return value;
  Shares<float> s = p.shares;
  Float4 share = a.grainy ? s.even + load4(a.grainy + channel) * (s.picked - s.even) : all4(s.picked);
  return fused(value, 1.0f - share, finished<usual, 1>(a, p, channel, filter(image(1), 1)) * share);
}

V3_INLINE float* output_at(const Sample& a, int column, int row) {
  return a.out + ((Int64)row * a.out_width + column) * a.channels;
}

V3_INLINE void copy_ids(const Sample& a, const Place& p, bool on_frame, float* out) {
  bool later = a.side_count == 2 && p.shares.even >= 0.5f;
  Image image = {later ? a.sides[1].pixels : a.sides[0].pixels, a.width, a.height, a.channels};
  Float4 at = p.at + 0.5f;
  const float* nearest = pixel_at(image, (int)(later ? at[2] : at[0]), (int)(later ? at[3] : at[1]), 0);
  for (int channel = 0; channel < a.channels; ++channel)
    if (a.copied[channel]) out[channel] = on_frame ? nearest[channel] : 0;
}

// The front layer's cover at a point on the frame.
V3_INLINE float cover_at(const Sample& a, const unsigned char* mask, float x, float y) {
  int left = (int)x, top = (int)y, right = left + 1 < a.width, below = top + 1 < a.height ? a.width : 0;
  const unsigned char* p = mask + (Int64)top * a.width + left;
  Float4 corners = {(float)p[0], (float)p[right], (float)p[below], (float)p[below + right]};
  return lesser(sum4(greater(corners - 1.0f, all4(0)) * tent_weights(x - left, y - top)) * (1 / 252.9f), 1.0f);
}

V3_INLINE Place held_on_frame(const Sample& a, Place p, Float4 home) {
  Float4 last = last_pixel(a), wanted = p.at + (clamp(home, all4(0), last) - home);
  p.at = clamp(wanted, all4(0), last);
  Float4 beyond = (wanted - p.at) * (wanted - p.at);
  p.shares = reweighted(p.shares, 1 / (1 + 2 * (beyond[0] + beyond[1])), 1 / (1 + 2 * (beyond[2] + beyond[3])));
  return p;
}

// For borders, reductions and the edges of layers.
V3_RARE void shade_anywhere(const Sample& a, Float4 home, const Place& back, const Place& front, float* out) {
  Float4 last = last_pixel(a), step = {a.step_x, a.step_y, a.step_x, a.step_y}, zero = all4(0);
  // The tolerance absorbs float32's rounding, so that a view which fits the frame is wholly covered.
  Float4 overhang = greater(step * 0.5f - home - 0.51f, zero) + greater(step * 0.5f + home - last - 0.51f, zero);
  Float4 covered = greater(1.0f - overhang / step, zero);
  float coverage = covered[0] * covered[1], cover = 0;

  Place layers[2] = {held_on_frame(a, back, home)};
  if (a.sides[0].mask) {
    layers[1] = held_on_frame(a, front, home);
    auto covers = [&](int layer, int side) {
      return cover_at(a, a.sides[side].mask, layers[layer].at[2 * side], layers[layer].at[2 * side + 1]);
    };
    // The back layer comes from the frame that does not hide it. Where both do, the front's motion has to serve.
    float earlier = lesser(8 * covers(0, 0), 1.0f), later = lesser(8 * covers(0, 1), 1.0f);
    layers[0].shares = reweighted(layers[0].shares, 1.00001f - earlier, 1.00001f - later);
    cover = greater(mix(covers(1, 0), covers(1, 1), layers[1].shares.even), earlier * later);
  }
  for (int channel = 0; channel < a.channels; channel += 4) {
    Float4 value = zero;
    for (int layer = 0; layer < 2; ++layer) {
      float weight = coverage * (layer ? cover : 1 - cover);
      if (!(weight > 0)) continue;
      const Place& p = layers[layer];
      value += weight * mixed<false>(a, p, channel, [&](const Image& image, int side) V3_LAMBDA {
                 return filter_anywhere(image, p.at[2 * side], p.at[2 * side + 1], greater(a.step_x, 1.0f),
                                        greater(a.step_y, 1.0f), a.crisp, channel);
               });
    }
    store_first(out + channel, value, a.channels - channel);
  }
  if (a.copied) copy_ids(a, layers[cover >= 0.5f], coverage >= 0.5f, out);
}

// Puts the front layer's places in `p` where it alone shows. Gives 1 where one layer does, and 0 at their edges.
V3_INLINE Lanes choose_layers(const Sample& a, Places& p, const Places& front) {
  float shown[LANES];
  for (int i = 0; i < LANES; ++i) {
    Float4 at = place_of(front, i).at;
    shown[i] = masks_are(a, at, 255) ? 2 : masks_are(a, at, 0) && masks_are(a, place_of(p, i).at, 0);
  }
  auto choose = [&](Lanes& own, Lanes other) V3_LAMBDA { own = load_lanes(shown) > 1.0f ? other : own; };
  for (int k = 0; k < 4; ++k) choose(p.at[k], front.at[k]);
  choose(p.shares.picked, front.shares.picked), choose(p.shares.even, front.shares.even), choose(p.kept, front.kept);
  return lesser(load_lanes(shown), all_lanes(1));
}

// `a` may be a copy of `given` whose numbers the compiler knows.
V3_INLINE void sample_run(const Sample& a, const Sample& given, int column, int row) {
  Lanes x = (lane_numbers() + (float)(column * LANES)) * a.step_x + (a.left + 0.5f * a.step_x - 0.5f);
  float y = row * a.step_y + (a.top + 0.5f * a.step_y - 0.5f);
  Cells cells = cells_at((x + 0.5f) * ((float)a.columns / a.width) - 0.5f,
                         (y + 0.5f) * ((float)a.rows / a.height) - 0.5f, a.columns, a.rows);
  Places p = moved(a.back, cells, x, y, a.share), front;
  Lanes usual = all_lanes(1);
  if (a.sides[0].mask) front = moved(a.front, cells, x, y, a.share), usual = choose_layers(a, p, front);
  usual *= are_inside(a, x, y, p);

  Taps<Lanes> taps[4];
  for (int k = 0; k < 4; ++k) taps[k] = taps_at(p.at[k] - floor_lanes(p.at[k]), a.crisp);
  const LaneInts pixels[2] = {to_ints(p.at[1] * usual) * a.width + to_ints(p.at[0] * usual),
                              to_ints(p.at[3] * usual) * a.width + to_ints(p.at[2] * usual)};
  const int count = lesser(LANES, a.out_width - column * LANES);
  for (int i = 0; i < count; ++i) {
    if (lane(usual, i) == 0) continue;
    float* out = output_at(a, column * LANES + i, row);
    for (int channel = 0; channel < a.channels; channel += 4) {
      Float4 value = mixed<true>(a, place_of(p, i), channel, [&](const Image& image, int side) V3_LAMBDA {
        return filter_inside(image, lane(pixels[side], i), taps_of(taps[2 * side], i), taps_of(taps[2 * side + 1], i),
                             channel);
      });
      store_first(out + channel, value, a.channels - channel);
    }
    if (a.copied) copy_ids(a, place_of(p, i), true, out);
  }
  if (!any_lane(usual == 0.0f)) return;
  for (int i = 0; i < count; ++i)
    if (lane(usual, i) == 0)
      shade_anywhere(given, Float4{lane(x, i), y, lane(x, i), y}, place_of(p, i),
                     place_of(a.sides[0].mask ? front : p, i), output_at(a, column * LANES + i, row));
}

V3_INLINE void sample(const Sample& a, int column, int row) { sample_run(a, a, column, row); }

#define V3_SAMPLE_KERNELS(KERNEL) KERNEL(sample, Sample)

// The voxel records: a latent, and how each channel takes the field's one value.
//
// The field holds the guide's detail. A channel takes it by its local slope against the guide, which undoes the
// guide's curve, keeps an edge's two colours and its premultiplication, and leaves a flat channel flat. Its room for
// detail is the range of each pixel's neighbours, and more at thin lines and dots. An edge gets no more.
#pragma once
#include "scratch.h"

// A thin line or a dot may be enlarged to this much more than it stands out from its surroundings.
const float THIN_PEAK = 1.5f;
// Where the guide bends this little for its slope, both squared, it is defocused and takes half of the detail.
const float SMOOTH_BEND = 0.1f;

enum { TAKES_NO_DETAIL, TAKES_AS_COLOUR, TAKES_AS_ALPHA };
// The guide's planes come first, then those of each channel. Lows and highs pass to and fro between two pairs.
enum { GUIDE_LEVEL, GUIDE_CHANGE, GUIDE_BEND, GUIDE_PLANES };
enum { LEVEL, CO_CHANGE, LOWS, HIGHS, NEXT_LOWS, NEXT_HIGHS, CHANNEL_PLANES };

// One group of up to four channels.
struct Terms {
  Scratch scratch;
  const float* pixels;
  const float* guide;
  Brain* voxels;  // the whole frame's
  int width, height, channels;
  int first_channel, count;
  int takes[4];
  int columns;             // of the scratch less its margin on both sides
  int voxel_width, place;  // numbers in a record, and where the group's start
};

V3_INLINE float* channel_plane(const Scratch& s, int plane, Spot at) {
  return plane_at(s, GUIDE_PLANES + at.layer * CHANNEL_PLANES + plane, at);
}

V3_INLINE void cut_channels(const Terms& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  store_lanes(plane_at(s, GUIDE_LEVEL, at), cut_lanes(s, at, a.guide, a.width, a.height, 1));
  for (; at.layer < a.count; ++at.layer) {
    const float* channel = a.pixels + a.first_channel + at.layer;
    store_lanes(channel_plane(s, LEVEL, at), cut_lanes(s, at, channel, a.width, a.height, a.channels));
  }
}

// From differences between neighbours, which lose nothing to cancellation however high the level is.
V3_INLINE Lanes co_change(const float* p, const float* q, int stride) {
  auto toward = [=](int i)
                    V3_LAMBDA { return (load_lanes(p + i) - load_lanes(p)) * (load_lanes(q + i) - load_lanes(q)); };
  return toward(-1) + toward(1) + toward(-stride) + toward(stride);
}

// The next four kernels find a channel's broad shapes: its least over 5x5 pixels and the most of that over 9x9,
// which leaves out thin bright things, and the converse for dark ones.
V3_INLINE void narrow_down(const Terms& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  const float *guide = plane_at(s, GUIDE_LEVEL, at), *level = channel_plane(s, LEVEL, at);
  if (at.layer == 0) {
    auto rise = [=](int i) V3_LAMBDA { return load_lanes(guide + i) - load_lanes(guide); };
    Lanes bend = rise(-1) + rise(1) + rise(-s.stride) + rise(s.stride);
    store_lanes(plane_at(s, GUIDE_CHANGE, at), co_change(guide, guide, s.stride));
    store_lanes(plane_at(s, GUIDE_BEND, at), bend * bend);
  }
  store_lanes(channel_plane(s, CO_CHANGE, at), co_change(guide, level, s.stride));
  store_lanes(channel_plane(s, LOWS, at), least_along<2>(level, s.stride));
  store_lanes(channel_plane(s, HIGHS, at), most_along<2>(level, s.stride));
}

V3_INLINE void narrow_across(const Terms& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  store_lanes(channel_plane(s, NEXT_LOWS, at), least_along<2>(channel_plane(s, LOWS, at), 1));
  store_lanes(channel_plane(s, NEXT_HIGHS, at), most_along<2>(channel_plane(s, HIGHS, at), 1));
}

V3_INLINE void broaden_down(const Terms& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  store_lanes(channel_plane(s, LOWS, at), most_along<4>(channel_plane(s, NEXT_LOWS, at), s.stride));
  store_lanes(channel_plane(s, HIGHS, at), least_along<4>(channel_plane(s, NEXT_HIGHS, at), s.stride));
}

// Leaves how low and how high each pixel may peak.
V3_INLINE void broaden_across(const Terms& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  Lanes level = load_lanes(channel_plane(s, LEVEL, at));
  Lanes brighter = greater(level - most_along<4>(channel_plane(s, LOWS, at), 1), Lanes{});
  Lanes darker = greater(least_along<4>(channel_plane(s, HIGHS, at), 1) - level, Lanes{});
  store_lanes(channel_plane(s, NEXT_LOWS, at), level - THIN_PEAK * darker);
  store_lanes(channel_plane(s, NEXT_HIGHS, at), level + THIN_PEAK * brighter);
}

V3_INLINE Lanes sum_near(const float* p, int stride) {
  Lanes sum = {};
  for (int y = -1; y <= 1; ++y)
    sum += load_lanes(p + y * stride - 1) + load_lanes(p + y * stride) + load_lanes(p + y * stride + 1);
  return sum;
}

V3_INLINE Lanes least_near(const float* p, int stride) {
  return lesser(least_along<1>(p, 1), lesser(least_along<1>(p - stride, 1), least_along<1>(p + stride, 1)));
}

V3_INLINE Lanes most_near(const float* p, int stride) {
  return greater(most_along<1>(p, 1), greater(most_along<1>(p - stride, 1), most_along<1>(p + stride, 1)));
}

V3_INLINE void write_terms(const Terms& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  int lanes = a.columns - at.column;
  at.column += s.margin;
  Lanes gain[4] = {}, above[4] = {}, below[4] = {};
  Lanes guide_change = sum_near(plane_at(s, GUIDE_CHANGE, at), s.stride) + 9e-9f;
  Lanes bend = sum_near(plane_at(s, GUIDE_BEND, at), s.stride) / (SMOOTH_BEND * guide_change);
  Lanes focus = bend * bend / (1.0f + bend * bend);
  V3_UNROLL
  for (int i = 0; i < 4; ++i) {
    if (a.takes[i] == TAKES_NO_DETAIL) continue;
    at.layer = i;
    const float* level = channel_plane(s, LEVEL, at);
    Lanes own = load_lanes(level), ceiling = most_near(channel_plane(s, NEXT_HIGHS, at), s.stride);
    Lanes wanted = least_near(channel_plane(s, NEXT_LOWS, at), s.stride);
    Lanes bottom = greater(wanted, 2.0f * lesser(least_near(level, s.stride), Lanes{}));  // Keeps the sign.
    // Where thin dark things may not dip, the bright ones among them may not peak, or a fine pattern would gain light.
    ceiling = greater(ceiling - (bottom - wanted), most_near(level, s.stride));
    if (a.takes[i] == TAKES_AS_ALPHA) ceiling = lesser(ceiling, greater(own, all_lanes(1)));
    // The least-squares slope against the guide, over the pixel's 3x3 neighbourhood.
    gain[i] = sum_near(channel_plane(s, CO_CHANGE, at), s.stride) / guide_change * focus;
    above[i] = ceiling - own;
    below[i] = own - bottom;
  }
  // Rounded towards zero, so no room grows.
  LaneWords words[6] = {brain_pair(gain[0], gain[1]),   brain_pair(gain[2], gain[3]),   brain_pair(above[0], above[1]),
                        brain_pair(above[2], above[3]), brain_pair(below[0], below[1]), brain_pair(below[2], below[3])};
  Brain* group = a.voxels + ((Int64)(s.top + at.row) * a.width + s.left + at.column) * a.voxel_width + a.place;
  scatter_fours(group, a.voxel_width, lanes, words), scatter_fours(group + 4, a.voxel_width, lanes, words + 2);
}

// A column is one voxel.
struct TileLatents {
  const float* latents;  // rows x columns x latent_width
  Brain* voxels;         // the whole frame's
  int left, top, columns, latent_width;
  int width, voxel_width;
};

V3_INLINE void write_latents(const TileLatents& a, int column, int row) {
  const float* latent = a.latents + ((Int64)row * a.columns + column) * a.latent_width;
  Brain* voxel = a.voxels + ((Int64)(a.top + row) * a.width + a.left + column) * a.voxel_width;
  for (int first = 0; first < a.latent_width; first += 4)
    for (int k = first; k < first + 4; ++k) voxel[k] = (Brain)(same_bits<unsigned>(latent[k]) >> 16);
}

#define V3_VOXELS_KERNELS(KERNEL)                                                                                   \
  KERNEL(cut_channels, Terms)                                                                                       \
  KERNEL(narrow_down, Terms) KERNEL(narrow_across, Terms) KERNEL(broaden_down, Terms) KERNEL(broaden_across, Terms) \
      KERNEL(write_terms, Terms) KERNEL(write_latents, TileLatents)

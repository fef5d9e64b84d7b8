// What the encoder sees of a frame and its neighbours, from the planes that align.h leaves.
//
// Every feature is proportional to the picture's contrast and blind to its level. A neighbour gives its difference
// from the frame, and that difference turned by the phase of its sub-pixel shift: aliased detail turns by the same
// phase from frame to frame, which tells the encoder the frequency that it came from. A neighbour that the shot
// lacks gives zeros, as one that has not moved does.
#pragma once
#include "align.h"
#include "maths.h"

// These take the place of planes that alignment has finished with.
enum { FINE_DETAIL = SLOPE_X, BROAD_DOWN = SLOPE_Y, TEXTURE_DOWN = XX_DOWN };

struct Features {
  Scratch scratch;
  Brain* out;          // rows x columns x depth, over the scratch less its margin on every side
  int columns, depth;  // The depth is a multiple of 8, and zeros fill it up.
  int neighbours;      // on each side, where the shot has them all
  int earlier_steps, steps;
};

V3_INLINE void find_detail(const Features& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  const float* own = plane_at(s, OWN, at);
  Lanes soft = bell_mean<10>([&](int i) V3_LAMBDA { return blur_along<10>(own + i * s.stride, 1); });
  store_lanes(plane_at(s, FINE_DETAIL, at), load_lanes(own) - soft);
  store_lanes(plane_at(s, BROAD_DOWN, at), blur_along<25>(own, s.stride));
}

V3_INLINE void pool_detail_down(const Features& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  const float* fine = plane_at(s, FINE_DETAIL, at);
  store_lanes(plane_at(s, TEXTURE_DOWN, at), blur_product_along<15>(fine, fine, s.stride));
}

// Writes each pixel's features eight at a time.
struct FeatureWriter {
  Brain* out;
  int depth, lanes, count;
  Lanes waiting[8];

  V3_INLINE void add(Lanes feature) {
    waiting[count % 8] = feature;
    if (++count % 8) return;
    LaneWords words[4];
    for (int i = 0; i < 4; ++i) words[i] = brain_pair(waiting[2 * i], waiting[2 * i + 1], 0x8000);
    scatter_fours(out + count - 8, depth, lanes, words);
  }
  V3_INLINE void add_turned(Lanes feature, Lanes turns) {
    turns -= floor_lanes(turns + 0.5f);
    add(feature * sine_of_turns(turns)), add(feature * sine_of_turns(turns + 0.25f));
  }
};

V3_INLINE void write_features(const Features& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  FeatureWriter writer = {
      a.out + ((Int64)row * a.columns + at.column) * a.depth, a.depth, a.columns - at.column, 0, {}};
  at.column += s.margin;
  writer.add(load_lanes(plane_at(s, FINE_DETAIL, at)));
  writer.add(load_lanes(plane_at(s, OWN, at)) - blur_along<25>(plane_at(s, BROAD_DOWN, at), 1));
  Lanes texture = 4.0f * blur_along<15>(plane_at(s, TEXTURE_DOWN, at), 1) + 1e-20f;
  for (int slot = 0; slot < 2 * a.neighbours; ++slot) {
    bool is_later = slot >= a.neighbours;
    int step = is_later ? a.earlier_steps + slot - a.neighbours : slot;
    if (step >= (is_later ? a.steps : a.earlier_steps)) {
      for (int i = 0; i < 5; ++i) writer.add(Lanes{});
      continue;
    }
    const float* misfit = step_plane(s, step, MISFIT, at);
    Lanes energy = bell_mean<10>(
        [&](int i) V3_LAMBDA { return blur_product_along<10>(misfit + i * s.stride, misfit + i * s.stride, 1); });
    // A difference far larger than the local texture is a bad match and no alias.
    Lanes alias = load_lanes(misfit) * (texture / (texture + energy));
    writer.add(load_lanes(misfit));
    // The pixel's own place is a whole number of turns, so where it was found gives the phase of its shift.
    writer.add_turned(alias, load_lanes(step_plane(s, step, FOUND_X, at)));
    writer.add_turned(alias, load_lanes(step_plane(s, step, FOUND_Y, at)));
  }
  while (writer.count < a.depth) writer.add(Lanes{});
}

#define V3_ENCODER_KERNELS(KERNEL) \
  KERNEL(find_detail, Features) KERNEL(pool_detail_down, Features) KERNEL(write_features, Features)

// Keeps grain as strong in a made frame as in the real ones. A mix of two frames averages their grain away, and so
// does interpolation. Where a place shows little but grain, it is therefore taken from one frame, at a whole-pixel
// offset. Each place passes from the earlier frame to the later at a time of its own, so the picture stays continuous.
#pragma once
#include "lanes.h"

// A cell of the grain grid: how far to take one frame alone, how far to round offsets, and where each step falls.
enum { PICK, SNAP, PICK_AT, SNAP_AT };

const float PICK_RAMP = 0.05f, SNAP_RAMP = 0.06f;  // of the time between frames, and of a pixel

struct Weave {
  const float* calm;  // 2 frames x rows x columns x (how far the frames agree, from 0 to 1; squared slope over grain)
  const float* offsets;  // from `resolve`
  float* grain;          // rows x columns x 4
  int columns, rows;
  float cells_per_pixel_x, cells_per_pixel_y;
  float period;    // of the pattern, in cells
  float snap;      // how far this grain needs whole offsets
  float enlarged;  // 0 to 1. What aliases is much like grain, but is detail when enlarged, so less counts as flat.
};

// Rises from 0 to 1 and falls again once in each unit, so its values are evenly spread.
V3_INLINE Float4 triangle(Float4 x) {
  Float4 rise = 2.0f * (x - floor4(x));
  return lesser(rise, 2.0f - rise);
}

V3_INLINE void weave(const Weave& a, int column, int row) {
  Int64 cell = (Int64)row * a.columns + column;
  Float4 home = {(float)column, (float)row, (float)column, (float)row};
  Float4 scale = {a.cells_per_pixel_x, a.cells_per_pixel_y, a.cells_per_pixel_x, a.cells_per_pixel_y};
  Float4 last = {a.columns - 1.0f, a.rows - 1.0f, a.columns - 1.0f, a.rows - 1.0f};
  Float4 at = clamp(home + load4(a.offsets + cell * 4) * scale + 0.5f, all4(0), last);
  const float* earlier = a.calm + ((Int64)at[1] * a.columns + (int)at[0]) * 2;
  const float* later = a.calm + (((Int64)at[3] + a.rows) * a.columns + (int)at[2]) * 2;
  Float4 place = home * (1 / a.period), sway = triangle(place * Float4{0.23f, 0.61f, 0.53f, 0.29f});
  Float4 steps = triangle(place + 0.45f * Float4{sway[1] + sway[3], sway[0] + sway[2], 0, 0});
  float flat = clamp(2 - 1.25f * (1 + 5 * a.enlarged) * greater(earlier[1], later[1]), 0.0f, 1.0f);
  float pick = lesser(earlier[0], later[0]) * mix(1.0f, flat, a.enlarged);
  store4(a.grain + cell * 4, Float4{pick, a.snap * flat, steps[0], 0.2f + 0.6f * steps[1]});
}

// The later frame's share at a place, where an even mix would give it `share`.
V3_INLINE Lanes picked_share(const Lanes grain[4], float share) {
  Lanes picked = clamp_lanes((share * (1 + PICK_RAMP) - grain[PICK_AT]) * (1 / PICK_RAMP), 0, 1);
  return share + (picked - share) * grain[PICK];
}

V3_INLINE Lanes snapped(const Lanes grain[4], Lanes offset) {
  Lanes part = offset - floor_lanes(offset);
  Lanes step = clamp_lanes(part * (1 / SNAP_RAMP) + (0.5f - grain[SNAP_AT] * (1 / SNAP_RAMP)), 0, 1);
  return offset + (step - part) * grain[SNAP];
}

#define V3_GRAIN_KERNELS(KERNEL) KERNEL(weave, Weave)

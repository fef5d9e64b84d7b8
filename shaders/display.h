// Encodes a picture for a display: exposure, a shaper, and a table that holds OpenColorIO's display and view.
#pragma once
#include "lanes.h"

struct Display {
  const float* picture;
  const float* table;       // knots^3 entries of red, green, blue and a spare, in codes; red varies slowest
  const float* confidence;  // one value for each square of 4x4 pixels; null: none is shown
  unsigned* out;            // 0xffRRGGBB
  int width, channels, red, green, blue, out_width, knots, is_light;
  float gain, lift, top;  // a value times `gain`, plus `lift`, is held to `top`, just short of the last knot
};

// A value's place in the table along one axis: the knot before it, and the part of the way to the next.
struct Knot {
  LaneInts before;
  Lanes part;
};

// Light has four knots a stop, evenly spaced within it, which is how a float's own bits count.
V3_INLINE Knot knot_of(const Display& a, Lanes value) {
  Lanes lifted = clamp_lanes(value * a.gain + a.lift, a.is_light ? a.lift : 0.0f, a.top);
  if (!a.is_light) return {to_ints(lifted), lifted - floor_lanes(lifted)};
  LaneInts bits = same_bits<LaneInts>(lifted) - same_bits<int>(a.lift);
  return {bits >> 21, same_bits<Lanes>((bits & 0x1fffff) << 2 | 0x3f800000) - 1.0f};
}

V3_INLINE void display(const Display& a, int run, int row) {
  int first = run * LANES;
  LaneInts column = to_ints(lesser(lane_numbers() + (float)first, all_lanes((float)(a.width - 1))));
  const float* line = a.picture + (Int64)row * a.width * a.channels;
  LaneInts pixel = column * a.channels;
  Knot r = knot_of(a, gather(line + a.red, pixel)), g = knot_of(a, gather(line + a.green, pixel));
  Knot b = knot_of(a, gather(line + a.blue, pixel));

  // Tetrahedral, so that a grey reads only greys: a step along each axis in turn, that of the largest part first.
  LaneInts next_b = LaneInts{} + 4, next_g = next_b * a.knots, next_r = next_g * a.knots;
  LaneInts start = r.before * next_r + g.before * next_g + b.before * next_b, end = start + next_r + next_g + next_b;
  Lanes most = greater(r.part, greater(g.part, b.part)), least = lesser(r.part, lesser(g.part, b.part));
  Lanes middle = r.part + g.part + b.part - most - least;
  LaneInts corners[4] = {start, start + (r.part == most ? next_r : (g.part == most ? next_g : next_b)),
                         end - (b.part == least ? next_b : (g.part == least ? next_g : next_r)), end};
  Lanes weights[4] = {1.0f - most, most - middle, middle - least, least}, colour[3] = {};
  for (int i = 0; i < 4; ++i) {
    Lanes entry[4];
    gather_fours(a.table, corners[i], entry);
    for (int c = 0; c < 3; ++c) colour[c] += entry[c] * weights[i];
  }

  Lanes doubt = {};
  if (a.confidence) doubt = 1.0f - gather(a.confidence + (row >> 2) * ((a.width + 3) >> 2), column >> 2);
  doubt = 0.8f * clamp_lanes(doubt, 0, 1);
  const float tint[3] = {255, 48, 64};
  LaneInts words = LaneInts{} - 0x1000000;
  for (int c = 0; c < 3; ++c) {
    Lanes code = clamp_lanes(colour[c], 0, 255);
    words |= to_ints(code + (tint[c] - code) * doubt + 0.5f) << (16 - 8 * c);
  }
  unsigned* out = a.out + (Int64)row * a.out_width + first;
  if (first + LANES <= a.width)
    store_lanes((float*)out, same_bits<Lanes>(words));
  else
    memcpy(out, &words, 4 * (a.width - first));
}

#define V3_DISPLAY_KERNELS(KERNEL) KERNEL(display, Display)

// Encodes a picture for a display: exposure, a shaper, and a table that holds OpenColorIO's display and view.
#pragma once
#include "maths.h"

struct Display {
  const float* picture;
  const float* table;       // knots^3 entries of red, green, blue and a spare, in codes; red varies slowest
  const float* confidence;  // one value for each square of 4x4 pixels; null: none is shown
  unsigned* out;            // 0xffRRGGBB
  int width, channels, red, green, blue, out_width, knots, is_light;
  float gain, lift;
};

// Where a value lies among the knots. Light has four a stop, evenly spaced within it: that is how a float's bits count.
V3_INLINE float knot_of(const Display& a, float value) {
  float lifted = greater(value * a.gain + a.lift, a.is_light ? a.lift : 0.0f);
  float place = a.is_light ? (float)(same_bits<int>(lifted) - same_bits<int>(a.lift)) * (1.0f / (1 << 21)) : lifted;
  return lesser(place, (float)a.knots - 1.0001f);
}

V3_INLINE void display(const Display& a, int column, int row) {
  const float* pixel = a.picture + ((Int64)row * a.width + column) * a.channels;
  float r = knot_of(a, pixel[a.red]), g = knot_of(a, pixel[a.green]), b = knot_of(a, pixel[a.blue]);
  int next_b = 4, next_g = next_b * a.knots, next_r = next_g * a.knots, next_all = next_r + next_g + next_b;
  const float* corner = a.table + (int)r * next_r + (int)g * next_g + (int)b * next_b;
  r -= (float)(int)r, g -= (float)(int)g, b -= (float)(int)b;
  // Tetrahedral, so that a grey reads only greys. Grain makes the order random, so it is found without branches.
  float most = greater(r, greater(g, b)), least = lesser(r, lesser(g, b)), middle = r + g + b - most - least;
  int rg = r >= g, gb = g >= b, rb = r >= b;
  int second = (rg & rb) * next_r + (~rg & gb) * next_g + (1 - (rb | gb)) * next_b;
  int third = (rg | rb) * next_r + ((1 - rg) | gb) * next_g + (1 - (rb & gb)) * next_b;
  Float4 colour = load4(corner) * (1 - most) + load4(corner + second) * (most - middle) +
                  load4(corner + third) * (middle - least) + load4(corner + next_all) * least;
  colour = clamp(colour, all4(0), all4(255));
  if (a.confidence) {
    float doubt = 1 - clamp(a.confidence[(row >> 2) * ((a.width + 3) >> 2) + (column >> 2)], 0.0f, 1.0f);
    colour = mix(colour, Float4{255, 48, 64, 0}, 0.8f * doubt);
  }
  colour = colour + 0.5f;
  a.out[(Int64)row * a.out_width + column] = 0xff000000u | (int)colour[0] << 16 | (int)colour[1] << 8 | (int)colour[2];
}

#define V3_DISPLAY_KERNELS(KERNEL) KERNEL(display, Display)

// The paper's model, whose voxels hold a coefficient for every term and colour, and do not move.
#pragma once
#include "field.h"
#include "filter.h"

// Where a view's pixels lie in the frame. Voxel centres are whole numbers.
struct Placing {
  int width, height, out_width;
  float left, top, step_x, step_y;
};

// x and y, twice.
V3_INLINE Float4 place_of(const Placing& p, int column, int row) {
  float x = clamp(p.left + (column + 0.5f) * p.step_x - 0.5f, 0.0f, p.width - 1.0f);
  float y = clamp(p.top + (row + 0.5f) * p.step_y - 0.5f, 0.0f, p.height - 1.0f);
  return Float4{x, y, x, y};
}

// A block of voxels along one axis. It serves the cells that start at its first `cells` voxels. Its weight rises over
// `fade` voxels from `rise`, and falls over as many to `fall`, where another block takes over.
struct Extent {
  int first_pixel, first, voxels, cells;
  float rise, fall, fade;
};

V3_INLINE float weight_at(const Extent& e, float place) {
  bool inside = place >= e.first && place < e.first + e.cells;
  return inside ? clamp(lesser(place - e.rise, e.fall - place) / e.fade, 0.0f, 1.0f) : 0;
}

struct AddBlock {
  Field field;
  const float* coefficients;  // rows x columns x terms x (sine, cosine) x (RGB and a spare)
  float* sums;                // the view's pixels x (RGB and a spare)
  Placing placing;
  Extent across, down;
  float share;  // of this frame
};

V3_INLINE void add_block(const AddBlock& a, int column, int row) {
  column += a.across.first_pixel, row += a.down.first_pixel;
  Float4 at = place_of(a.placing, column, row);
  float weight = a.share * weight_at(a.across, at[0]) * weight_at(a.down, at[1]);
  if (weight == 0) return;
  int x = (int)at[0] - a.across.first, y = (int)at[1] - a.down.first;
  const float* voxels[4];
  for (int i = 0; i < 4; ++i) {
    int down = lesser(y + (i >> 1), a.down.voxels - 1), across = lesser(x + (i & 1), a.across.voxels - 1);
    voxels[i] = a.coefficients + ((Int64)down * a.across.voxels + across) * a.field.terms * 8;
  }
  Float4 inside = at - floor4(at), sum = all4(0);
  for (int i = 0; i < a.field.terms; ++i) {
    Wave wave = term(a.field, i, inside[0], inside[1], 0, 0);
    Float4 value = all4(0);
    for (int corner = 0; corner < 4; ++corner) {
      const float* pair = voxels[corner] + 8 * i;
      value += load4(pair) * wave.sine[corner] + load4(pair + 4) * wave.cosine[corner];
    }
    sum += value;
  }
  float* total = a.sums + ((Int64)row * a.placing.out_width + column) * 4;
  store4(total, load4(total) + sum * weight);
}

// Puts the dissolve of the frames, plus the field, in place of a carried picture's colour.
struct Compose {
  const float* frames[2];  // The same twice, for a whole frame.
  const float* sums;
  float* out;  // holds the carried picture
  Placing placing;
  int channels;
  int colours[3];  // the same three times, for grey
  int alpha;       // -1: there is none
  float share;     // of the later frame
  float toe;       // of the curve for scene-linear light; 0: colour is not linear
  float strength;  // 0 keeps the carried picture
};

const float ROOM = 0.5f;         // A value may pass the range of the pixels round it by this much of that range.
const float ALPHA_EDGE = 0.05f;  // Where alpha varies by this share, colour must move and sharpen just as alpha does.

// The curve of `motion/guide.py`, through which the model saw the frames, and its inverse.
V3_INLINE float compressed(float value, float toe) {
  if (toe > 0) return asinhf(value / toe) / asinhf(1 / toe);
  float inside = clamp(value, -1.0f, 1.0f);
  return value == inside ? value : inside + asinhf(value - inside);
}

V3_INLINE float expanded(float value, float toe) {
  if (toe > 0) return toe * sinhf(value * asinhf(1 / toe));
  float inside = clamp(value, -1.0f, 1.0f);
  return value == inside ? value : inside + sinhf(value - inside);
}

struct Seen {
  float values[2];  // in each frame
  float low, high;  // of those, of the 4x4 pixels round the point in each frame, and of the carried picture
};

V3_INLINE Seen seen_at(const Compose& a, Float4 at, int channel, float carried) {
  const Placing& p = a.placing;
  Seen seen = {{0, 0}, carried, carried};
  for (int side = 0; side < 2; ++side) {
    Image image = {a.frames[side], p.width, p.height, a.channels};
    Filtered f = filter_anywhere(image, at[0], at[1], greater(p.step_x, 1.0f), greater(p.step_y, 1.0f), 0, channel);
    seen.values[side] = clamp(f.value[0], f.low[0], f.high[0]);
    for (int i = 0; i <= 16; ++i) {
      int x = (int)at[0] - 1 + (i & 3), y = (int)at[1] - 1 + (i >> 2);
      float value = i < 16 ? load_anywhere(image, x, y, channel)[0] : seen.values[side];
      seen.low = lesser(seen.low, value), seen.high = greater(seen.high, value);
    }
  }
  return seen;
}

V3_INLINE void compose(const Compose& a, int column, int row) {
  const Placing& p = a.placing;
  float left = p.left + column * p.step_x, top = p.top + row * p.step_y;
  // Pixels that are not wholly on the frame stay as they are. The tolerance is that of `sample`.
  if (lesser(left, top) < -0.01f || greater(left + p.step_x - p.width, top + p.step_y - p.height) > 0.01f) return;
  Int64 pixel = (Int64)row * p.out_width + column;
  float *out = a.out + pixel * a.channels, strength = a.strength;
  Float4 at = place_of(p, column, row);
  if (a.alpha >= 0) {
    Seen alpha = seen_at(a, at, a.alpha, out[a.alpha]);
    strength *= greater(1 - (alpha.high - alpha.low) / greater(ALPHA_EDGE * alpha.high, 1e-9f), 0.0f);
  }
  for (int k = 0; k < 3; ++k) {
    if (k != 1 && a.colours[0] == a.colours[1]) continue;
    float& colour = out[a.colours[k]];
    Seen seen = seen_at(a, at, a.colours[k], colour);
    float dissolve = mix(compressed(seen.values[0], a.toe), compressed(seen.values[1], a.toe), a.share);
    float room = ROOM * (seen.high - seen.low), least = greater(seen.low - room, 2 * lesser(seen.low, 0.0f));
    float value = clamp(expanded(dissolve + a.sums[4 * pixel + k], a.toe), least, seen.high + room);
    colour = strength == 1 ? value : mix(colour, value, strength);
  }
}

#define V3_PAPER_KERNELS(KERNEL) KERNEL(add_block, AddBlock) KERNEL(compose, Compose)

// Where the content of a run of output pixels lies in the frames on either side, and what share each frame has.
// Positions are x, y in the earlier frame and x, y in the later, with pixel centres at whole numbers.
#pragma once
#include "grain.h"

// How one layer moves. All are grids of rows x columns x 4.
struct Motion {
  const float* offsets;  // from `resolve`; null: nothing moves
  const float* grain;    // from `weave`; null: an even mix
  const float* weights;  // how well each frame shows the content, in the first two of four; null: equally
};

// The later frame's share: with grain kept, and in an even mix.
template <typename T>
struct Shares {
  T picked, even;
};

// Where one frame shows the content less well than the other, its share goes to the other.
template <typename T>
V3_INLINE Shares<T> reweighted(Shares<T> s, T earlier, T later) {
  T even = s.even * later / ((1.0f - s.even) * earlier + s.even * later);
  return {clamp(even + (s.picked - s.even) * lesser(earlier, later), T{}, T{} + 1.0f), even};
}

struct Places {
  Lanes at[4];
  Shares<Lanes> shares;
  Lanes kept;  // how far grain is kept
};

struct Place {
  Float4 at;
  Shares<float> shares;
  float kept;
};

V3_INLINE Place place_of(const Places& p, int i) {
  return {Float4{lane(p.at[0], i), lane(p.at[1], i), lane(p.at[2], i), lane(p.at[3], i)},
          {lane(p.shares.picked, i), lane(p.shares.even, i)},
          lane(p.kept, i)};
}

// Where the pixels lie among the cells of a motion's grids, which are at least 2x2.
struct Cells {
  LaneInts first;
  Lanes u;
  float v;
  int stride;
};

// `x` and `y` are in cells.
V3_INLINE Cells cells_at(Lanes x, float y, int columns, int rows) {
  Lanes u = clamp_lanes(x, 0, columns - 1.0f), left = lesser(floor_lanes(u), all_lanes(columns - 2.0f));
  float v = clamp(y, 0.0f, rows - 1.0f);
  int row = lesser((int)v, rows - 2);
  return {(to_ints(left) + row * columns) * 4, u - left, v - row, 4 * columns};
}

V3_INLINE void grid_at(const float* grid, const Cells& c, Lanes values[4]) {
  Lanes right[4];
  gather_mixed_fours(grid, grid + c.stride, c.v, c.first, values);
  gather_mixed_fours(grid + 4, grid + c.stride + 4, c.v, c.first, right);
  for (int k = 0; k < 4; ++k) values[k] += (right[k] - values[k]) * c.u;
}

V3_INLINE Places moved(Motion motion, const Cells& cells, Lanes x, float y, float share) {
  Places p = {{x, all_lanes(y), x, all_lanes(y)}, {all_lanes(share), all_lanes(share)}, Lanes{}};
  if (!motion.offsets) return p;
  Lanes offsets[4], values[4];
  grid_at(motion.offsets, cells, offsets);
  if (motion.grain) {
    grid_at(motion.grain, cells, values);
    for (int k = 0; k < 4; ++k) offsets[k] = snapped(values, offsets[k]);
    p.shares.picked = picked_share(values, share), p.kept = values[PICK];
  }
  for (int k = 0; k < 4; ++k) p.at[k] += offsets[k];
  if (motion.weights) {
    grid_at(motion.weights, cells, values);
    p.shares = reweighted(p.shares, values[0], values[1]);
  }
  return p;
}

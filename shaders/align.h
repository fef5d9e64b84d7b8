// Aligns a frame's neighbours to it, to a small fraction of a pixel: follows their coarse flows, then refines each by
// Lucas-Kanade steps against the frame itself. Pixel centres are whole numbers.
#pragma once
#include "scratch.h"

const int MOST_STEPS = 32;
const int PATCH_TENTHS = 25;  // The sigma of the patch that is fitted.

// The frame's planes come first, then those of each step. A name that ends in DOWN is blurred along columns only.
enum { OWN, SLOPE_X, SLOPE_Y, XX_DOWN, XY_DOWN, YY_DOWN, SLOPE_XX, SLOPE_XY, SLOPE_YY, OWN_PLANES };
enum { FOUND_X, FOUND_Y, MISFIT, SOFT_MISFIT, SQUARE_DOWN, PULL_X_DOWN, PULL_Y_DOWN, STEP_PLANES };

struct Align {
  Scratch scratch;
  const float* guide;
  const float* guides[MOST_STEPS];  // the earlier neighbours, nearest first, then the later ones
  const float* flows[MOST_STEPS];   // from the frame before each in its chain: rows x columns x 2, in cells
  int earlier_steps, steps;
  int width, height;
  int columns, rows;  // of the flows, at least 2x2
  int is_last;        // whether no refinement follows
};

V3_INLINE float* step_plane(const Scratch& s, int step, int plane, Spot at) {
  return plane_at(s, OWN_PLANES + step * STEP_PLANES + plane, at);
}

// The cubic that the shipped encoders were trained with, which is sharper than Catmull-Rom.
V3_INLINE void sharp_cubic(Lanes t, Lanes weights[4]) {
  Lanes rest = 1.0f - t, both = -0.75f * t * rest;
  weights[0] = both * rest, weights[3] = both * t;
  weights[1] = (1.25f * t - 2.25f) * t * t + 1.0f;
  weights[2] = 1.0f - both - weights[1];
}

V3_INLINE Lanes guide_at(const Align& a, const float* guide, Lanes x, Lanes y) {
  x = clamp_lanes(x, -2, a.width + 1.0f), y = clamp_lanes(y, -2, a.height + 1.0f);
  Lanes left = floor_lanes(x), top = floor_lanes(y), across[4], down[4], sum = {};
  sharp_cubic(x - left, across), sharp_cubic(y - top, down);
  auto add_row = [&](int j, const Lanes* taps) V3_LAMBDA {
    sum += (taps[0] * across[0] + taps[1] * across[1] + (taps[2] * across[2] + taps[3] * across[3])) * down[j];
  };
  Lanes taps[4];
  if (any_lane((left < 1.0f) | (left > a.width - 3.0f) | (top < 1.0f) | (top > a.height - 3.0f))) {
    bool at_a_side = any_lane((left < 1.0f) | (left > a.width - 3.0f));
    for (int j = 0; j < 4; ++j) {
      LaneInts row = to_ints(clamp_lanes(top + (j - 1.0f), 0, a.height - 1.0f)) * a.width;
      if (at_a_side)
        for (int i = 0; i < 4; ++i)
          taps[i] = gather(guide, row + to_ints(clamp_lanes(left + (i - 1.0f), 0, a.width - 1.0f)));
      else
        gather_fours(guide, row + to_ints(left) - 1, taps);
      add_row(j, taps);
    }
    return sum;
  }
  LaneInts first = (to_ints(top) - 1) * a.width + to_ints(left) - 1;
  V3_UNROLL
  for (int j = 0; j < 4; ++j) gather_fours(guide + j * a.width, first, taps), add_row(j, taps);
  return sum;
}

V3_INLINE void follow_flow(const Align& a, const float* flow, Lanes& x, Lanes& y) {
  float cell_x = (float)a.width / a.columns, cell_y = (float)a.height / a.rows;
  Lanes u = clamp_lanes((x + 0.5f) * (1 / cell_x) - 0.5f, 0, a.columns - 1.0f);
  Lanes v = clamp_lanes((y + 0.5f) * (1 / cell_y) - 0.5f, 0, a.rows - 1.0f);
  Lanes left = lesser(floor_lanes(u), all_lanes(a.columns - 2.0f));
  Lanes top = lesser(floor_lanes(v), all_lanes(a.rows - 2.0f));
  LaneInts index = (to_ints(top) * a.columns + to_ints(left)) * 2;
  Lanes above[4], below[4];
  gather_fours(flow, index, above), gather_fours(flow + 2 * a.columns, index, below);
  for (int i = 0; i < 4; ++i) above[i] += (below[i] - above[i]) * (v - top);
  x += (above[0] + (above[2] - above[0]) * (u - left)) * cell_x;
  y += (above[1] + (above[3] - above[1]) * (u - left)) * cell_y;
}

V3_INLINE void follow_chains(const Align& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  store_lanes(plane_at(s, OWN, at), cut_lanes(s, at, a.guide, a.width, a.height, 1));
  Lanes x = {}, y = {};
  for (int step = 0; step < a.steps; ++step) {
    if (step == 0 || step == a.earlier_steps)
      x = frame_columns(s, at, a.width), y = all_lanes((float)frame_row(s, at, a.height));
    follow_flow(a, a.flows[step], x, y);
    store_lanes(step_plane(s, step, FOUND_X, at), x), store_lanes(step_plane(s, step, FOUND_Y, at), y);
  }
}

V3_INLINE void find_slopes(const Align& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  const float* own = plane_at(s, OWN, at);
  auto sobel = [=](int along, int across) V3_LAMBDA {
    auto rise = [=](const float* p) V3_LAMBDA { return load_lanes(p + along) - load_lanes(p - along); };
    return (rise(own - across) + rise(own + across)) * 0.125f + rise(own) * 0.25f;
  };
  store_lanes(plane_at(s, SLOPE_X, at), sobel(1, s.stride)), store_lanes(plane_at(s, SLOPE_Y, at), sobel(s.stride, 1));
}

V3_INLINE void pool_slopes_down(const Align& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  const float *x = plane_at(s, SLOPE_X, at), *y = plane_at(s, SLOPE_Y, at);
  store_lanes(plane_at(s, XX_DOWN, at), blur_product_along<PATCH_TENTHS>(x, x, s.stride));
  store_lanes(plane_at(s, XY_DOWN, at), blur_product_along<PATCH_TENTHS>(x, y, s.stride));
  store_lanes(plane_at(s, YY_DOWN, at), blur_product_along<PATCH_TENTHS>(y, y, s.stride));
}

V3_INLINE void pool_slopes_across(const Align& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  for (int i = 0; i < 3; ++i)
    store_lanes(plane_at(s, SLOPE_XX + i, at), blur_along<PATCH_TENTHS>(plane_at(s, XX_DOWN + i, at), 1));
}

// The aligned neighbour less the frame. At the last, it is zero where the neighbour does not hold the content.
V3_INLINE void measure_misfit(const Align& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  Lanes x = load_lanes(step_plane(s, at.layer, FOUND_X, at)), y = load_lanes(step_plane(s, at.layer, FOUND_Y, at));
  Lanes misfit = guide_at(a, a.guides[at.layer], x, y) - load_lanes(plane_at(s, OWN, at));
  if (a.is_last) misfit = (x > -1.0f) & (x < (float)a.width) & (y > -1.0f) & (y < (float)a.height) ? misfit : Lanes{};
  store_lanes(step_plane(s, at.layer, MISFIT, at), misfit);
}

// Blurred as the slopes are, or the fit would explain away the very aliasing that the encoder reads.
V3_INLINE void soften_misfit(const Align& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  const float* misfit = step_plane(s, at.layer, MISFIT, at);
  Lanes soft = bell_mean<7>([&](int i) V3_LAMBDA { return blur_along<7>(misfit + i * s.stride, 1); });
  store_lanes(step_plane(s, at.layer, SOFT_MISFIT, at), soft);
}

V3_INLINE void pool_misfit_down(const Align& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  const float* soft = step_plane(s, at.layer, SOFT_MISFIT, at);
  Lanes squared = blur_product_along<PATCH_TENTHS>(soft, soft, s.stride);
  Lanes pull_x = blur_product_along<PATCH_TENTHS>(soft, plane_at(s, SLOPE_X, at), s.stride);
  Lanes pull_y = blur_product_along<PATCH_TENTHS>(soft, plane_at(s, SLOPE_Y, at), s.stride);
  store_lanes(step_plane(s, at.layer, SQUARE_DOWN, at), squared);
  store_lanes(step_plane(s, at.layer, PULL_X_DOWN, at), pull_x);
  store_lanes(step_plane(s, at.layer, PULL_Y_DOWN, at), pull_y);
}

V3_INLINE void refine_alignment(const Align& a, int column, int row) {
  const Scratch& s = a.scratch;
  Spot at = spot_of(s, column, row);
  auto pooled = [&](int plane) V3_LAMBDA { return blur_along<PATCH_TENTHS>(step_plane(s, at.layer, plane, at), 1); };
  Lanes xx = load_lanes(plane_at(s, SLOPE_XX, at)), xy = load_lanes(plane_at(s, SLOPE_XY, at));
  Lanes yy = load_lanes(plane_at(s, SLOPE_YY, at)), pull_x = pooled(PULL_X_DOWN), pull_y = pooled(PULL_Y_DOWN);
  // Damping by the misfit itself bounds the step where nothing matches, as at an occlusion.
  Lanes damping = 0.01f * (xx + yy) + 1e-12f + 0.3f * pooled(SQUARE_DOWN);
  xx += damping, yy += damping;
  Lanes gain = 0.8f / (xx * yy - xy * xy);
  float *x = step_plane(s, at.layer, FOUND_X, at), *y = step_plane(s, at.layer, FOUND_Y, at);
  store_lanes(x, load_lanes(x) - (yy * pull_x - xy * pull_y) * gain);
  store_lanes(y, load_lanes(y) - (xx * pull_y - xy * pull_x) * gain);
}

#define V3_ALIGN_KERNELS(KERNEL)                                                                 \
  KERNEL(follow_chains, Align)                                                                   \
  KERNEL(find_slopes, Align) KERNEL(pool_slopes_down, Align) KERNEL(pool_slopes_across, Align)   \
      KERNEL(measure_misfit, Align) KERNEL(soften_misfit, Align) KERNEL(pool_misfit_down, Align) \
          KERNEL(refine_alignment, Align)

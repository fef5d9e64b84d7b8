// Planes of floats over one window of a frame, which a chain of kernels hands on, and filters along them.
//
// A kernel leaves out the rows that its filters cannot reach, but takes whole rows. What it makes near their ends
// means nothing, and spreads inwards only as fast as rows are left out, so it never reaches a result.
#pragma once
#include "lanes.h"

struct Scratch {
  float* planes;
  int left, top;     // in the frame; the window may reach beyond it
  int stride, rows;  // The stride is a whole number of lanes.
  int margin;        // rows that this launch leaves out above and below
};

// Where a launch's (column, row) lies. Its rows run over one layer after another.
struct Spot {
  int layer, column, row;
};

V3_INLINE Spot spot_of(const Scratch& s, int column, int row) {
  int span = s.rows - 2 * s.margin;
  return {row / span, column * LANES, row % span + s.margin};
}

V3_INLINE float* plane_at(const Scratch& s, int plane, Spot at) {
  return s.planes + ((Int64)plane * s.rows + at.row) * s.stride + at.column;
}

// The frame's edge pixels repeat outwards.
V3_INLINE Lanes frame_columns(const Scratch& s, Spot at, int width) {
  return clamp_lanes(lane_numbers() + (float)(s.left + at.column), 0, width - 1.0f);
}
V3_INLINE int frame_row(const Scratch& s, Spot at, int height) { return clamp(s.top + at.row, 0, height - 1); }

V3_INLINE Lanes cut_lanes(const Scratch& s, Spot at, const float* pixels, int width, int height, int channels) {
  const float* row = pixels + (Int64)frame_row(s, at, height) * width * channels;
  return gather(row, to_ints(frame_columns(s, at, width)) * channels);
}

// A Gaussian whose sigma is `tenths` of a pixel, cut off at twice that.
template <int tenths>
struct Bell {
  static const int RADIUS = (2 * tenths + 5) / 10;
  float weights[2 * RADIUS + 1];

  V3_INLINE constexpr Bell() : weights() {
    double heights[2 * RADIUS + 1] = {}, total = 0;
    for (int i = -RADIUS; i <= RADIUS; ++i) {
      double power = -50.0 * i * i / (tenths * tenths), term = 1;
      for (int order = 1; order < 24; term *= power / order++) heights[i + RADIUS] += term;
      total += heights[i + RADIUS];
    }
    for (int i = 0; i <= 2 * RADIUS; ++i) weights[i] = (float)(heights[i] / total);
  }
};

// `value` gives what lies at a number of steps from the middle.
template <int tenths, typename Value>
V3_INLINE Lanes bell_mean(Value value) {
  constexpr Bell<tenths> bell;
  const int RADIUS = Bell<tenths>::RADIUS;
  Lanes sum = value(0) * bell.weights[RADIUS];
  V3_UNROLL
  for (int i = 1; i <= RADIUS; ++i) sum += (value(-i) + value(i)) * bell.weights[RADIUS + i];
  return sum;
}

template <int tenths>
V3_INLINE Lanes blur_along(const float* p, int step) {
  return bell_mean<tenths>([=](int i) V3_LAMBDA { return load_lanes(p + i * step); });
}

template <int tenths>
V3_INLINE Lanes blur_product_along(const float* p, const float* q, int step) {
  return bell_mean<tenths>([=](int i) V3_LAMBDA { return load_lanes(p + i * step) * load_lanes(q + i * step); });
}

template <int radius>
V3_INLINE Lanes least_along(const float* p, int step) {
  Lanes least = load_lanes(p);
  for (int i = 1; i <= radius; ++i) least = lesser(least, lesser(load_lanes(p - i * step), load_lanes(p + i * step)));
  return least;
}

template <int radius>
V3_INLINE Lanes most_along(const float* p, int step) {
  Lanes most = load_lanes(p);
  for (int i = 1; i <= radius; ++i) most = greater(most, greater(load_lanes(p - i * step), load_lanes(p + i * step)));
  return most;
}

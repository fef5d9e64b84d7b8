// Interpolates a source frame with the Catmull-Rom kernel, four channels at a time. Pixel centres are whole numbers.
#pragma once
#include "portable.h"

struct Image {
  const float* pixels;
  int width, height, channels;
};

// An interpolated value, and the range of the pixels nearest to it. Held to that range, an edge cannot ring.
struct Filtered {
  Float4 value, low, high;
  Float4 near[4];  // the 2x2 pixels round the point
};

V3_INLINE const float* pixel_at(const Image& image, int x, int y, int channel) {
  return image.pixels + ((Int64)y * image.width + x) * image.channels + channel;
}

// Edge pixels repeat outwards. Lanes past the last channel hold nothing of use.
V3_INLINE Float4 load_anywhere(const Image& image, int x, int y, int channel) {
  x = clamp(x, 0, image.width - 1), y = clamp(y, 0, image.height - 1);
  const float* p = pixel_at(image, x, y, channel);
  if (p + 4 <= pixel_at(image, 0, image.height, 0)) return load4(p);
  int last = image.channels - channel - 1;
  return Float4{p[0], p[lesser(1, last)], p[lesser(2, last)], p[lesser(3, last)]};
}

// `crisp` adds a second difference, most half way between pixels and none on them, to make up for what interpolation
// takes off fine detail. That has no sum and no first moment, so it neither adds light nor moves it.
V3_INLINE Float4 catmull_rom(Float4 distance, float crisp) {
  Float4 d = lesser(greater(distance, 0.0f - distance), all4(2));
  Float4 near = lesser(d, all4(1)), far = greater(d, all4(1));  // Each piece is zero at 1.
  Float4 dip = (far - 1.0f) * (2.0f - far) * (2.0f - far);
  return 1.0f + near * near * (1.5f * near - 2.5f) + crisp * near * (1.0f - near) * (2.0f - 3.0f * near) -
         (0.5f + crisp) * dip;
}

// The same kernel at the four pixels round a point, for each of four coordinates.
struct Taps {
  Float4 weights[4];
  Float4 from, to;  // the part of the way between the middle two pixels that sets the range
  int pixel[4];     // the second of the four
};

V3_INLINE Taps taps_at(Float4 at, float crisp) {
  Float4 whole = floor4(at), t = at - whole, u = 1.0f - t, dip = -(0.5f + crisp) * t * u;
  Float4 second = u + dip * (3.0f * t - 2.0f);
  // Near a pixel the part shrinks onto it, so that the range does not jump as the point passes over.
  Float4 from = greater(1.0f - 8.0f * u, all4(0)), to = lesser(8.0f * t, all4(1));
  return {{dip * u, second, 1.0f - second - dip, dip * t},
          from,
          to,
          {(int)whole[0], (int)whole[1], (int)whole[2], (int)whole[3]}};
}

// Sets the range from the 2x2 pixels round the point.
V3_INLINE void set_range(Filtered& f, const Taps& taps, int x, int y) {
  const Float4* near = f.near;
  Float4 top_left = mix(near[0], near[1], taps.from[x]), top_right = mix(near[0], near[1], taps.to[x]);
  Float4 bottom_left = mix(near[2], near[3], taps.from[x]), bottom_right = mix(near[2], near[3], taps.to[x]);
  Float4 a = mix(top_left, bottom_left, taps.from[y]), b = mix(top_left, bottom_left, taps.to[y]);
  Float4 c = mix(top_right, bottom_right, taps.from[y]), d = mix(top_right, bottom_right, taps.to[y]);
  f.low = lesser(lesser(a, b), lesser(c, d)), f.high = greater(greater(a, b), greater(c, d));
}

// `x` and `y` say which of the taps' coordinates to use. All taps must lie in the frame, and not in its last pixels,
// since a load of four floats reaches beyond a pixel of fewer channels.
V3_INLINE Filtered filter_inside(const Image& image, const Taps& taps, int x, int y, int channel) {
  const float* p = pixel_at(image, taps.pixel[x] - 1, taps.pixel[y] - 1, channel);
  const Float4* w = taps.weights;
  int next = image.channels;
  Filtered f;
  for (int row = 0; row < 4; ++row, p += (Int64)image.width * next) {
    Float4 b = load4(p + next), c = load4(p + 2 * next);
    Float4 line = (load4(p) * w[0][x] + b * w[1][x] + c * w[2][x] + load4(p + 3 * next) * w[3][x]) * w[row][y];
    f.value = row ? f.value + line : line;
    if (row == 1 || row == 2) f.near[2 * row - 2] = b, f.near[2 * row - 1] = c;
  }
  set_range(f, taps, x, y);
  return f;
}

// The pixels along one axis that a kernel of `wide` times the usual size reaches, and those under its central lobe.
// Any more than two outside the frame are dropped, which bounds the cost of a great reduction by the frame's size.
struct Span {
  int first, last, lobe_first, lobe_last;
};

V3_INLINE Span span_at(float x, float wide, int size) {
  Float4 ends =
      floor4(clamp(x + Float4{-2, 2, -1, 1} * wide, Float4{-3, 0, -1, 0}, (float)size + Float4{1, 1, -1, -1}));
  return {(int)ends[0] + 1, (int)ends[1], (int)ends[2] + 1, (int)ends[3]};
}

template <bool inside>
V3_INLINE Filtered filter_spans(const Image& image, Span across, Span down, Float4 at, Float4 narrow, float crisp,
                                int channel) {
  auto load = [&](int x, int y) {
    return inside ? load4(pixel_at(image, x, y, channel)) : load_anywhere(image, x, y, channel);
  };
  const Float4 lanes = {0, 1, 2, 3};
  Float4 sum = all4(0), total = all4(0);
  for (int row = down.first; row <= down.last; row += 4) {
    int rows = lesser(4, down.last - row + 1);
    Float4 vertical = catmull_rom((lanes + (row - at[1])) * narrow[1], crisp) * first_lanes(rows);
    for (int column = across.first; column <= across.last; column += 4) {
      Float4 w = catmull_rom((lanes + (column - at[0])) * narrow[0], crisp) * first_lanes(across.last - column + 1);
      total += w * sum4(vertical);
      for (int j = 0, y = row; j < 4 && j < rows; ++j, ++y)
        sum += ((load(column, y) * w[0] + load(column + 1, y) * w[1]) +
                (load(column + 2, y) * w[2] + load(column + 3, y) * w[3])) *
               vertical[j];
    }
  }
  Float4 low = load(across.lobe_first, down.lobe_first), high = low;
  for (int y = down.lobe_first; y <= down.lobe_last; ++y)
    for (int x = across.lobe_first; x <= across.lobe_last; ++x)
      low = lesser(low, load(x, y)), high = greater(high, load(x, y));
  return {sum * (1 / sum4(total)), low, high, {}};
}

// For borders, and for reductions, where the kernel is `wide_x` by `wide_y` times its size so that nothing aliases.
V3_INLINE Filtered filter_anywhere(const Image& image, Float4 place, const Taps& taps, int X, int Y, float wide_x,
                                   float wide_y, float crisp, int channel) {
  float x = place[X], y = place[Y];
  Span across = span_at(x, wide_x, image.width), down = span_at(y, wide_y, image.height);
  Float4 at = {x, y, 0, 0}, narrow = 1.0f / Float4{wide_x, wide_y, 1, 1};
  bool inside = across.first >= 0 && across.last + 3 < image.width && down.first >= 0 && down.last + 1 < image.height;
  Filtered f = inside ? filter_spans<true>(image, across, down, at, narrow, crisp, channel)
                      : filter_spans<false>(image, across, down, at, narrow, crisp, channel);
  Float4 lobe_low = f.low, lobe_high = f.high;
  for (int i = 0; i < 4; ++i)
    f.near[i] = load_anywhere(image, taps.pixel[X] + (i & 1), taps.pixel[Y] + (i >> 1), channel);
  // As the kernel widens, the range opens to that of all the pixels under its central lobe.
  float opened = 10 * (greater(wide_x, wide_y) - 1);
  if (opened >= 1) return f;
  set_range(f, taps, X, Y);
  f.low = mix(f.low, lobe_low, opened), f.high = mix(f.high, lobe_high, opened);
  return f;
}

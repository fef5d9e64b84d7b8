// Interpolates a source frame with the Catmull-Rom kernel, four channels at a time. Pixel centres are whole numbers.
#pragma once
#include "lanes.h"
#include "two.h"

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

// The same kernel at the four pixels round a coordinate.
template <typename T>
struct Taps {
  T weights[4];
  T from, to;  // the part of the way between the middle two pixels that sets the range
};

// `t` is how far the coordinate lies past the second pixel.
template <typename T>
V3_INLINE Taps<T> taps_at(T t, float crisp) {
  T u = 1.0f - t, dip = -(0.5f + crisp) * t * u, second = u + dip * (3.0f * t - 2.0f);
  // Near a pixel the part shrinks onto it, so that the range does not jump as the point passes over.
  return {{dip * u, second, 1.0f - second - dip, dip * t}, greater(1.0f - 8.0f * u, T{}), lesser(8.0f * t, T{} + 1.0f)};
}

V3_INLINE Taps<float> taps_of(const Taps<Lanes>& t, int i) {
  const Lanes* w = t.weights;
  return {{lane(w[0], i), lane(w[1], i), lane(w[2], i), lane(w[3], i)}, lane(t.from, i), lane(t.to, i)};
}

// Sets the range from the 2x2 pixels round the point.
V3_INLINE void set_range(Filtered& f, const float* const near[4], const Taps<float>& x, const Taps<float>& y) {
  Two down = two_of(y.from, y.to), left = load_twice(near[0]), right = load_twice(near[1]);
  left = left + (load_twice(near[2]) - left) * down, right = right + (load_twice(near[3]) - right) * down;
  Two from = left + (right - left) * x.from, to = left + (right - left) * x.to;
  Two low = lesser(from, to), high = greater(from, to);
  f.low = lesser(first_of(low), second_of(low)), f.high = greater(first_of(high), second_of(high));
}

// `pixel` is the top left of the middle four. All taps must lie in the frame, and not in its first or last pixels,
// since a load reaches beyond a pixel of fewer than four channels.
V3_INLINE Filtered filter_inside(const Image& image, int pixel, const Taps<float>& x, const Taps<float>& y,
                                 int channel) {
  const int next = image.channels;
  const Int64 down = (Int64)image.width * next;
  const float *p = image.pixels + (Int64)pixel * next + channel, *const near[4] = {p, p + next, p + down,
                                                                                   p + down + next};
  auto column = [&](const float* q) V3_LAMBDA {
    Two sum = load_pixels(q - down, next) * y.weights[0];
    V3_UNROLL
    for (int j = 1; j < 4; ++j)
      sum = fused(load_pixels(q + (j - 1) * down, next), two_of(y.weights[j], y.weights[j]), sum);
    return sum;
  };
  Two sum = fused(column(p - next), two_of(x.weights[0], x.weights[1]),
                  column(p + next) * two_of(x.weights[2], x.weights[3]));
  Filtered f = {pixel_sum(sum, next), {}, {}, {load4(near[0]), load4(near[1]), load4(near[2]), load4(near[3])}};
  set_range(f, near, x, y);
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
V3_INLINE Filtered filter_anywhere(const Image& image, float x, float y, float wide_x, float wide_y, float crisp,
                                   int channel) {
  Span across = span_at(x, wide_x, image.width), down = span_at(y, wide_y, image.height);
  Float4 at = {x, y, 0, 0}, narrow = 1.0f / Float4{wide_x, wide_y, 1, 1};
  bool inside = across.first >= 0 && across.last + 3 < image.width && down.first >= 0 && down.last + 1 < image.height;
  Filtered f = inside ? filter_spans<true>(image, across, down, at, narrow, crisp, channel)
                      : filter_spans<false>(image, across, down, at, narrow, crisp, channel);
  Float4 lobe_low = f.low, lobe_high = f.high;
  for (int i = 0; i < 4; ++i) f.near[i] = load_anywhere(image, (int)x + (i & 1), (int)y + (i >> 1), channel);
  // As the kernel widens, the range opens to that of all the pixels under its central lobe.
  float opened = 10 * (greater(wide_x, wide_y) - 1);
  if (opened >= 1) return f;
  const float* const near[4] = {(float*)f.near, (float*)(f.near + 1), (float*)(f.near + 2), (float*)(f.near + 3)};
  set_range(f, near, taps_at(x - (int)x, 0), taps_at(y - (int)y, 0));
  f.low = mix(f.low, lobe_low, opened), f.high = mix(f.high, lobe_high, opened);
  return f;
}

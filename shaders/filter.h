// Interpolates a source frame with the Catmull-Rom kernel, four channels at a time. Pixel centres are whole numbers.
#pragma once
#include "portable.h"

struct Image {
  const float* pixels;
  int width, height, channels;
};

// An interpolated value, and the range of the pixels under the kernel's central lobe. Held to it, an edge cannot ring.
struct Filtered {
  Float4 value, low, high;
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

V3_INLINE Float4 catmull_rom(Float4 distance) {
  Float4 d = lesser(greater(distance, 0.0f - distance), all4(2));
  Float4 near = lesser(d, all4(1)), far = greater(d, all4(1));  // Each piece is zero at 1.
  return (1.0f + near * near * (1.5f * near - 2.5f)) + (2.0f + far * (far * (2.5f - 0.5f * far) - 4.0f));
}

// The same kernel at the four pixels round a point that lies `t` past the second.
V3_INLINE Float4 four_weights(float t) {
  return ((Float4{-0.5f, 1.5f, -1.5f, 0.5f} * t + Float4{1, -2.5f, 2, -0.5f}) * t + Float4{-0.5f, 0, 0.5f, 0}) * t +
         Float4{0, 1, 0, 0};
}

// Whether `filter_inside` may be used for a point past pixel (x, y). The last rows are left out because a load of
// four floats reaches beyond a pixel of fewer channels.
V3_INLINE bool is_inside(const Image& image, int x, int y) {
  return x >= 1 && x < image.width - 2 && y >= 1 && y < image.height - 3;
}

V3_INLINE Filtered filter_inside(const Image& image, int x, int y, Float4 across, Float4 down, int channel) {
  const float* p = pixel_at(image, x - 1, y - 1, channel);
  int next = image.channels;
  Filtered f;
  for (int row = 0; row < 4; ++row, p += (Int64)image.width * next) {
    Float4 b = load4(p + next), c = load4(p + 2 * next);
    Float4 line = (load4(p) * across[0] + b * across[1] + c * across[2] + load4(p + 3 * next) * across[3]) * down[row];
    f.value = row ? f.value + line : line;
    if (row == 1) f.low = lesser(b, c), f.high = greater(b, c);
    if (row == 2) f.low = lesser(f.low, lesser(b, c)), f.high = greater(f.high, greater(b, c));
  }
  return f;
}

// For borders, and for reductions, where the kernel is `wide_x` by `wide_y` times its size so that nothing aliases.
V3_RARE Filtered filter_anywhere(const Image& image, float x, float y, float wide_x, float wide_y, int channel) {
  // Taps more than two pixels outside are dropped, which bounds the cost of a great reduction by the frame's size.
  int left = greater((int)floorf(x - 2 * wide_x) + 1, -2), right = lesser((int)(x + 2 * wide_x), image.width + 1);
  int top = greater((int)floorf(y - 2 * wide_y) + 1, -2), bottom = lesser((int)(y + 2 * wide_y), image.height + 1);
  const Float4 lanes = {0, 1, 2, 3};
  Float4 nearest = load_anywhere(image, (int)(x + 0.5f), (int)(y + 0.5f), channel);
  Filtered f = {all4(0), nearest, nearest};
  float total = 0;
  for (int row = top; row <= bottom; row += 4) {
    Float4 dy = (lanes + (row - y)) / wide_y, down = catmull_rom(dy);
    for (int column = left; column <= right; column += 4) {
      Float4 dx = (lanes + (column - x)) / wide_x, across = catmull_rom(dx);
      total += sum4(across) * sum4(down);
      bool inside = is_inside(image, column + 1, row + 1);
      for (int j = 0; j < 4; ++j) {
        if (dy[j] >= 2) break;
        Float4 line = all4(0);
        for (int i = 0; i < 4; ++i) {
          Float4 p = inside ? load4(pixel_at(image, column + i, row + j, channel))
                            : load_anywhere(image, column + i, row + j, channel);
          line += p * across[i];
          if (dy[j] > -1 && dy[j] <= 1 && dx[i] > -1 && dx[i] <= 1) f.low = lesser(f.low, p), f.high = greater(f.high, p);
        }
        f.value += line * down[j];
      }
    }
  }
  f.value = f.value / total;
  return f;
}

// Marks the pixels that two guides share, from which titles and logos are found.
#pragma once
#include "portable.h"

enum Stillness { CHANGED, SAME, SAME_EDGE };

const int STILL_REACH = 2;  // Neighbours are this far off, so as to lie past an anti-aliased rim.

struct Compare {
  const float *earlier, *later;
  unsigned char* marks;  // of Stillness, like the guides; a rim of STILL_REACH is left alone
  int width;
  float tolerance;  // how far a pixel that is the same may change
  float contrast;   // what an edge has at least, in both guides and in the same direction
};

V3_INLINE void compare(const Compare& a, int column, int row) {
  Int64 pixel = (Int64)(row + STILL_REACH) * a.width + column + STILL_REACH;
  const float *earlier = a.earlier + pixel, *later = a.later + pixel;
  float edge = 0, line = 0;
  for (int axis = 0; axis < 2; ++axis) {
    int step = STILL_REACH * (axis ? a.width : 1);
    float before[2] = {earlier[0] - earlier[-step], later[0] - later[-step]};
    float after[2] = {earlier[0] - earlier[step], later[0] - later[step]};
    float bright[2] = {lesser(before[0], before[1]), lesser(after[0], after[1])};
    float dark[2] = {-greater(before[0], before[1]), -greater(after[0], after[1])};
    edge = greater(edge, greater(greater(bright[0], bright[1]), greater(dark[0], dark[1])));
    line = greater(line, greater(lesser(bright[0], bright[1]), lesser(dark[0], dark[1])));
  }
  float change = fabsf(earlier[0] - later[0]);
  int mark = change > a.tolerance ? CHANGED : edge > a.contrast ? SAME_EDGE : SAME;
  // The thinnest strokes are nowhere opaque, but they change far less than they stand out.
  a.marks[pixel] = line > 2 * greater(a.contrast, change) ? SAME_EDGE : mark;
}

#define V3_STILL_KERNELS(KERNEL) KERNEL(compare, Compare)

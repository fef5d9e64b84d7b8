// The Fourier field: one term through a Gaussian point-spread function (PSF), the direct sum of terms, and its table.
// Lanes hold the 2x2 voxels round a point: top left, top right, bottom left, bottom right.
#pragma once
#include "maths.h"

// One frame's field as one picture sees it. Lengths are in voxels and times in frames.
struct Field {
  const float* frequencies;  // terms x (x, y, t), in radians per voxel
  const float* mixing;       // terms x (sine, cosine) x latent_width: makes a term's coefficients from a latent
  int terms, latent_width;   // The width is a multiple of 4.
  float time;                // since the voxel's frame
  float sigma_x, sigma_y, sigma_t;
  // The interpolated source already shows the field at this time through this PSF, so that part is taken off.
  float source_time, source_sigma_x, source_sigma_y;
  int table_steps;  // per voxel side
};

struct Wave {
  Float4 sine, cosine;
};

V3_INLINE float square(float a) { return a * a; }

V3_INLINE float gaussian_gain(float phase_variance) { return two_to_the(phase_variance * -0.72134752044f); }

// Term `i` at a point (x, y) of the unit square between four voxels, each under its tent weight.
// Content that moves at (velocity_x, velocity_y) shifts the temporal frequency that the shutter sees.
V3_INLINE Wave term(const Field& f, int i, float x, float y, float velocity_x, float velocity_y) {
  float wx = f.frequencies[3 * i], wy = f.frequencies[3 * i + 1], wt = f.frequencies[3 * i + 2];
  float passing = wt - wx * velocity_x - wy * velocity_y;
  float seen = gaussian_gain(square(f.sigma_x * wx) + square(f.sigma_y * wy) + square(f.sigma_t * passing));
  float known = gaussian_gain(square(f.source_sigma_x * wx) + square(f.source_sigma_y * wy));
  Float4 turn = sine(Float4{f.time, f.time, f.source_time, f.source_time} * wt + Float4{TAU / 4, 0, TAU / 4, 0});
  float real = seen * turn[0] - known * turn[2], imaginary = seen * turn[1] - known * turn[3];

  Float4 phase = Float4{x, x - 1, x, x - 1} * wx + Float4{y, y, y - 1, y - 1} * wy;
  Float4 tent = tent_weights(x, y);
  Float4 s = sine(phase) * tent, c = cosine(phase) * tent;
  return {s * real + c * imaginary, c * real - s * imaginary};
}

// What latent number `k` adds through term `i`.
V3_INLINE Float4 response(const Field& f, Wave wave, int i, int k) {
  const float* row = f.mixing + 2 * i * f.latent_width + k;
  return wave.sine * row[0] + wave.cosine * row[f.latent_width];
}

V3_RARE Float4 direct_sum(const Field& f, const Brain* const latents[4], float x, float y, float vx, float vy) {
  Float4 sum = all4(0);
  for (int i = 0; i < f.terms; ++i) {
    Wave wave = term(f, i, x, y, vx, vy);
    for (int k = 0; k < f.latent_width; ++k) {
      Brain z[4] = {latents[0][k], latents[1][k], latents[2][k], latents[3][k]};
      sum += response(f, wave, i, k) * load4(z);
    }
  }
  return sum;
}

// Without a temporal PSF the sum over terms depends only on the point, so one table serves a whole picture.
struct Tabulate {
  Field field;
  float* table;  // (steps + 1) x (steps + 1) x 4 voxels x latent_width
};

V3_INLINE int table_entry(const Field& f, int column, int row) {
  return (row * (f.table_steps + 1) + column) * 4 * f.latent_width;
}

V3_INLINE void tabulate(const Tabulate& a, int column, int row) {
  const Field& f = a.field;
  float* entry = a.table + table_entry(f, column, row);
  for (int first = 0; first < f.latent_width; first += 8) {  // Eight sums fit in registers.
    int count = lesser(8, f.latent_width - first);
    Float4 sums[8] = {};
    for (int i = 0; i < f.terms; ++i) {
      Wave wave = term(f, i, (float)column / f.table_steps, (float)row / f.table_steps, 0, 0);
      for (int k = 0; k < 8; ++k)
        if (k < count) sums[k] += response(f, wave, i, first + k);
    }
    for (int k = 0; k < count; ++k)
      for (int voxel = 0; voxel < 4; ++voxel) entry[voxel * f.latent_width + first + k] = sums[k][voxel];
  }
}

V3_INLINE Float4 tabled_sum(const Field& f, const float* table, const Brain* const latents[4], float x, float y) {
  const float* entry = table + table_entry(f, (int)(x * f.table_steps + 0.5f), (int)(y * f.table_steps + 0.5f));
  Float4 sums[4] = {};
  for (int k = 0; k < f.latent_width; k += 4)
    for (int voxel = 0; voxel < 4; ++voxel)
      sums[voxel] += load4(latents[voxel] + k) * load4(entry + voxel * f.latent_width + k);
  return Float4{sum4(sums[0]), sum4(sums[1]), sum4(sums[2]), sum4(sums[3])};
}

#define V3_FIELD_KERNELS(KERNEL) KERNEL(tabulate, Tabulate)

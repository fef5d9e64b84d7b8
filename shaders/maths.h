// Branch-free elementary functions, good to about 1e-6. Unlike the C library's, they vectorise, and are the same
// on every device.
#pragma once
#include "portable.h"

const float TAU = 6.28318530718f;

// For up to three quarters of a turn each way.
template <typename T>
V3_INLINE T sine_of_turns(T turns) {
  T x = greater(lesser(turns, 0.5f - turns), -0.5f - turns) * TAU;  // Folded into a quarter turn each way.
  T q = x * x;
  return x * (1.0f + q * (-1 / 6.0f + q * (1 / 120.0f + q * (-1 / 5040.0f + q * (1 / 362880.0f - q * 2.5052e-8f)))));
}

V3_INLINE Float4 sine(Float4 radians) {
  Float4 turns = radians * (1 / TAU);
  return sine_of_turns(turns - floor4(turns + 0.5f));
}

V3_INLINE Float4 cosine(Float4 radians) { return sine(radians + TAU / 4); }

V3_INLINE float two_to_the(float power) {
  power = clamp(power, -126.0f, 127.0f);
  int biased = (int)(power + 127.5f);
  float x = (power - (float)(biased - 127)) * 0.69314718056f;
  float series = 1 + x * (1 + x * (1 / 2.0f + x * (1 / 6.0f + x * (1 / 24.0f + x * (1 / 120.0f + x * (1 / 720.0f))))));
  return series * same_bits<float>(biased << 23);
}

// For positive, normal values.
V3_INLINE float log_two(float value) {
  int bits = same_bits<int>(value);
  int exponent = (bits - 0x3f3504f3) >> 23;  // Leaves a mantissa between the square roots of 1/2 and 2.
  float mantissa = same_bits<float>(bits - exponent * (1 << 23));
  float x = (mantissa - 1) / (mantissa + 1), q = x * x;
  return (float)exponent + x * 2.88539008178f * (1 + q * (1 / 3.0f + q * (1 / 5.0f + q * (1 / 7.0f))));
}

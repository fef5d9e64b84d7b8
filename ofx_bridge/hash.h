// Names an image by its content, at about the speed at which memory can be read.
#pragma once
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>

// Four lanes of XXH64's round, whose whole state is the name. A round is one-to-one in both the state and the word,
// so a change to any one pixel is certain to change the name. It is no defence against collisions made on purpose.
class ContentHash {
 public:
  void add_row(const unsigned char* row, std::size_t pixels) {
    std::uint64_t a = a_, b = b_, c = c_, d = d_;
    for (; pixels >= 2; pixels -= 2, row += 32) {
      a = mixed(a, row), b = mixed(b, row + 8), c = mixed(c, row + 16), d = mixed(d, row + 24);
    }
    if (pixels) a = mixed(a, row), b = mixed(b, row + 8);
    a_ = a, b_ = b, c_ = c, d_ = d;
  }

  std::string name() const {
    char text[65];
    std::snprintf(text, sizeof text, "%016llx%016llx%016llx%016llx", a_, b_, c_, d_);
    return text;
  }

 private:
  static std::uint64_t mixed(std::uint64_t state, const unsigned char* bytes) {
    std::uint64_t word;
    std::memcpy(&word, bytes, sizeof word);
    state += word * 0xC2B2AE3D27D4EB4Full;
    return (state << 31 | state >> 33) * 0x9E3779B185EBCA87ull;
  }

  // Not 0, which black would leave unchanged however much of it came first.
  unsigned long long a_ = 1, b_ = 2, c_ = 3, d_ = 4;
};

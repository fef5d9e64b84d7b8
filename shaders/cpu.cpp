// The kernels as C functions that share rows among threads.
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

#include "kernels.h"

#define V3_EXPORT extern "C" __attribute__((visibility("default")))

namespace {

// Arguments are taken by value, so that the compiler knows that no store changes them.
template <typename Argument, void (*kernel)(const Argument&, int, int)>
void run_row(const Argument argument, int columns, int row) {
  for (int column = 0; column < columns; ++column) kernel(argument, column, row);
}

// Locating a run of pixels before shading it keeps the loads from waiting on their coordinates.
V3_INLINE void sample_runs(const Sample& a, int columns, int row) {
  const int RUN = 128;
  Reach reaches[RUN];
  for (int first = 0; first < columns; first += RUN) {
    int count = lesser(RUN, columns - first);
    for (int i = 0; i < count; ++i) reaches[i] = locate(a, first + i, row);
    for (int i = 0; i < count; ++i) shade(a, reaches[i], first + i, row);
  }
}

// The same code with the usual cases' numbers known to the compiler.
template <int channels, bool has_field>
void sample_usual(const Sample& given, int columns, int row) {
  Sample a = given;
  a.channels = channels;
  if (!has_field) a.sides[0].voxels = a.sides[1].voxels = nullptr;
  sample_runs(a, columns, row);
}

template <>
void run_row<Sample, sample>(const Sample a, int columns, int row) {
  bool has_field = a.sides[0].voxels || a.sides[1].voxels;
  if (a.channels == 3) return (has_field ? sample_usual<3, true> : sample_usual<3, false>)(a, columns, row);
  if (a.channels == 4) return (has_field ? sample_usual<4, true> : sample_usual<4, false>)(a, columns, row);
  sample_runs(a, columns, row);
}

template <typename Argument, void (*kernel)(const Argument&, int, int)>
void launch(const Argument& argument, int columns, int rows, int threads) {
  const int BAND = 4;
  std::atomic<int> next{0};
  auto work = [&] {
    for (int first; (first = next.fetch_add(BAND)) < rows;)
      for (int row = first; row < lesser(first + BAND, rows); ++row) run_row<Argument, kernel>(argument, columns, row);
  };
  std::vector<std::thread> helpers;
  try {
    for (int i = 1; i < lesser(threads, rows / BAND); ++i) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // At the system's limit of threads, those that started do all the work.
  }
  work();
  for (auto& helper : helpers) helper.join();
}

// `accumulate` is not atomic on the CPU.
template <>
void launch<Carry, splat>(const Carry& argument, int columns, int rows, int) {
  for (int row = 0; row < rows; ++row) run_row<Carry, splat>(argument, columns, row);
}

}  // namespace

#define V3_ENTRY(name, Argument)                                                           \
  V3_EXPORT void v3_##name(const Argument* argument, int columns, int rows, int threads) { \
    launch<Argument, name>(*argument, columns, rows, threads);                             \
  }                                                                                        \
  V3_EXPORT int v3_##name##_argument_bytes() { return sizeof(Argument); }
V3_KERNELS(V3_ENTRY)

V3_EXPORT int v3_has_avx2() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return 0;
#endif
}

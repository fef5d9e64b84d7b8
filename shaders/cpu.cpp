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

// The template's numbers, where they are not -1, let the compiler unroll the commonest cases.
template <int channels, int latent_width>
void sample_row(const Sample& given, int columns, int row) {
  Sample a = given;
  if (channels > 0) a.channels = channels;
  if (latent_width == 0) a.sides[0].voxels = a.sides[1].voxels = nullptr;
  if (latent_width > 0) a.sides[0].field.latent_width = a.sides[1].field.latent_width = latent_width;
  for (int column = 0; column < columns; ++column) sample_run(a, given, column, row);
}

template <int channels>
void sample_row(const Sample& a, int columns, int row) {
  if (!a.sides[0].voxels) return sample_row<channels, 0>(a, columns, row);
  if (a.sides[0].field.latent_width == 8) return sample_row<channels, 8>(a, columns, row);
  sample_row<channels, -1>(a, columns, row);
}

template <>
void run_row<Sample, sample>(const Sample a, int columns, int row) {
  if (a.channels == 3) return sample_row<3>(a, columns, row);
  if (a.channels == 4) return sample_row<4>(a, columns, row);
  sample_row<-1>(a, columns, row);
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

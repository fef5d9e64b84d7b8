// What NVRTC gives `cuda.cu`, for an ordinary compiler, and a launcher that runs one thread at a time.
#include <math.h>
#include <string.h>

#define __CUDACC__
#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__

static thread_local struct {
  unsigned x, y;
} blockIdx, blockDim, threadIdx;

inline float __uint_as_float(unsigned bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

inline void atomicAdd(unsigned long long* sum, unsigned long long value) { *sum += value; }

// Backwards, so that a kernel cannot lean on the order in which the CPU launcher takes rows and columns.
#define STAND_IN_ENTRY(name, Argument)                                                                      \
  extern "C" void launch_v3_##name(const Argument* argument, int columns, int rows, int grid_x, int grid_y, \
                                   unsigned block_x, unsigned block_y) {                                    \
    blockDim = {block_x, block_y};                                                                          \
    for (blockIdx.y = grid_y; blockIdx.y--;)                                                                \
      for (blockIdx.x = grid_x; blockIdx.x--;)                                                              \
        for (threadIdx.y = block_y; threadIdx.y--;)                                                         \
          for (threadIdx.x = block_x; threadIdx.x--;) v3_##name(*argument, columns, rows);                  \
  }

// The kernels as CuPy launches them: a thread for each (column, row).
#include "kernels.h"

#define V3_ENTRY(name, Argument)                                                                     \
  extern "C" __global__ void v3_##name(const Argument argument, int columns, int rows) {             \
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y; \
    if (column < columns && row < rows) name(argument, column, row);                                 \
  }
V3_KERNELS(V3_ENTRY)

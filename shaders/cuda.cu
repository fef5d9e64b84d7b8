// The kernels as CuPy launches them: a thread for each (column, row). `__grid_constant__` lets a function that is not
// inlined read the argument in place, where otherwise every thread would copy it first.
#include "kernels.h"

#define V3_ENTRY(name, Argument)                                                                           \
  extern "C" __global__ void v3_##name(const __grid_constant__ Argument argument, int columns, int rows) { \
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;       \
    if (column < columns && row < rows) name(argument, column, row);                                       \
  }
V3_KERNELS(V3_ENTRY)

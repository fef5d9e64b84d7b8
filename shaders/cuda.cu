// The kernels as CuPy launches them: a thread for each (column, row).
#include "kernels.h"

// Lets a function that is not inlined read the argument where it lies. Otherwise every thread copies it first.
#if __CUDA_ARCH__ >= 700
#define V3_IN_PLACE __grid_constant__
#else
#define V3_IN_PLACE
#endif

#define V3_ENTRY(name, Argument)                                                                     \
  extern "C" __global__ void v3_##name(const V3_IN_PLACE Argument argument, int columns, int rows) { \
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y; \
    if (column < columns && row < rows) name(argument, column, row);                                 \
  }
V3_KERNELS(V3_ENTRY)

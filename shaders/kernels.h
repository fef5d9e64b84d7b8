// Every kernel, with the type of its one argument. A kernel is a function of (argument, column, row).
#pragma once
#include "paths.h"
#include "sample.h"
#include "shutter.h"

#define V3_KERNELS(KERNEL)   \
  KERNEL(tabulate, Tabulate) \
  KERNEL(splat, Carry)       \
  KERNEL(resolve, Carry)     \
  KERNEL(sample, Sample)     \
  KERNEL(expose, Expose)     \
  KERNEL(develop, Expose)

// What the encoder sees, and the voxel records.
#pragma once
#include "maths.h"

#define V3_VOXELS_KERNELS(KERNEL)

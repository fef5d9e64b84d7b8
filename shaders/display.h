// Encodes a picture for a display.
#pragma once
#include "maths.h"

#define V3_DISPLAY_KERNELS(KERNEL)

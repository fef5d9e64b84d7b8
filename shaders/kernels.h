// Every kernel. Each is a function of (argument, column, row), which its header lists with the argument's type.
#pragma once
#include "align.h"
#include "display.h"
#include "encoder.h"
#include "field.h"
#include "grain.h"
#include "paper.h"
#include "paths.h"
#include "sample.h"
#include "shutter.h"
#include "still.h"
#include "voxels.h"

#define V3_KERNELS(KERNEL)   \
  V3_ALIGN_KERNELS(KERNEL)   \
  V3_DISPLAY_KERNELS(KERNEL) \
  V3_ENCODER_KERNELS(KERNEL) \
  V3_FIELD_KERNELS(KERNEL)   \
  V3_GRAIN_KERNELS(KERNEL)   \
  V3_STILL_KERNELS(KERNEL)   \
  V3_PAPER_KERNELS(KERNEL)   \
  V3_PATHS_KERNELS(KERNEL)   \
  V3_SAMPLE_KERNELS(KERNEL)  \
  V3_SHUTTER_KERNELS(KERNEL) \
  V3_VOXELS_KERNELS(KERNEL)

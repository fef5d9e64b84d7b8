"""A stand-in for a GPU, under V3's real CUDA launcher: the few calls that it makes of CuPy and of `torch.cuda`.

Mark a test `stand_in`, and its `device` or `device_name` fixture runs on this as well. `cuda.cu` itself is compiled
for the processor and run thread by thread over the launcher's grid. A test fails if NumPy touches a device array, if a
kernel is given a pointer that is not to live device memory, or if it writes beyond an array's ends. The fixture
`stand_in` is the `Card`, whose memory can be limited.
"""

from gpu_stand_in.card import Card
from gpu_stand_in.libraries import cupy_on, torch_on

__all__ = ["Card", "cupy_on", "torch_on"]

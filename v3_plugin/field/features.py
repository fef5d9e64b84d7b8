"""What a model's encoder sees of a frame and its neighbours. `shaders/encoder.h` defines each feature."""

from collections.abc import Sequence

from v3_plugin.field.model import Shape
from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.kernels.align import OWN_PLANES, STEP_PLANES, Chain
from v3_plugin.kernels.encoder import features
from v3_plugin.view import Window


def make_features(
    device: Device, guide: DeviceArray, chains: Sequence[Chain], window: Window, shape: Shape
) -> DeviceArray:
    """`chains` are the earlier and the later neighbours. `network.as_planes` reads the result."""
    earlier, later = chains
    return features(device, guide, earlier, later, window, shape.neighbours, shape.feature_count)


def working_bytes(window: Window, shape: Shape) -> int:
    """About the most that encoding a window holds: its features, and the alignment's or the network's planes."""
    aligning, convolving = 4 * (OWN_PLANES + 2 * shape.neighbours * STEP_PLANES), 2 * 3 * shape.width
    return window.width * window.height * (2 * shape.feature_count + max(aligning, convolving))

"""Pictures on a device to bytes for the panel's screen."""

from collections.abc import Sequence
from functools import lru_cache

from v3_plugin.engine.viewing import Look
from v3_plugin.kernels import Device, DeviceArray
from v3_plugin.kernels.display import Table, bake, display
from v3_plugin.media import colour
from v3_plugin.source import Picture

TABLES_KEPT = 8


@lru_cache(TABLES_KEPT)
def _table(device: Device, space: str, is_light: bool, look: Look) -> Table:
    def transform(colours: Picture) -> None:
        if look.exposure:
            to_light, from_light = colour.linear_processors(space)
            to_light.applyRGB(colours)
            colours *= 2**look.exposure
            from_light.applyRGB(colours)
        colour.display_processor(space, look.display, look.view).applyRGB(colours)

    return bake(device, transform, is_light=is_light)


class Screen:
    """Exposure is a gain on light. The kernel applies it to linear footage; for any other it is part of the table."""

    def __init__(self, device: Device, space: str, is_light: bool, look: Look) -> None:
        self._device, self._gain = device, 2**look.exposure if is_light else 1.0
        self._table = _table(device, space, is_light, look._replace(exposure=0) if is_light else look)

    def encode(
        self, picture: DeviceArray, rgb: Sequence[int], out: DeviceArray, confidence: Picture | None = None
    ) -> None:
        uploaded = None if confidence is None else self._device.upload(confidence)
        display(self._device, picture, rgb, self._table, out, gain=self._gain, confidence=uploaded)

"""The channels that a render can add after the source's."""

from v3_plugin.motion.given import VECTOR_CHANNELS
from v3_plugin.settings import Settings

CONFIDENCE_CHANNEL = "confidence.Y"


def layer_names(settings: Settings) -> tuple[str, ...]:
    """In the order in which `Renderer.picture` gives them. A comparison has none."""
    if settings.compare:
        return ()
    return VECTOR_CHANNELS * settings.write_vectors + (CONFIDENCE_CHANNEL,) * settings.write_confidence

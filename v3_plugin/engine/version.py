"""What a node saves, so that an old project renders the same or says why not. `MATHS` is in `render/version.py`."""

from v3_plugin.errors import ModelError
from v3_plugin.field.model import Model
from v3_plugin.render.version import model_change, model_version

__all__ = ["check_model_version", "model_version"]


def check_model_version(saved: str, quality: str, own: Model | None) -> None:
    if change := model_change(saved, quality, own):
        raise ModelError(
            f"This node was made with {change}, so its pictures would change; "
            "go back to that one, or press Use Installed Model."
        )

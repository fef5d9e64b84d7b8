"""What a node saves, so that an old project renders the same or says why not."""

from v3_plugin.errors import ModelError
from v3_plugin.field.model import Model, shipped_model
from v3_plugin.settings import QUALITIES

MATHS = 1
"""Raise this in any release that makes other pixels from the same weights and settings."""


def model_version(own: Model | None = None) -> str:
    """Names the maths, the weights of every quality (so that changing quality is free), and a node's `own` weights."""
    names = {"maths": MATHS, **{quality: shipped_model(quality).digest for quality in QUALITIES}}
    return " ".join(f"{part}:{name}" for part, name in (names | ({"own": own.digest} if own else {})).items())


def check_model_version(saved: str, quality: str, own: Model | None) -> None:
    """Refuse if the parts of `saved` that this picture depends on are not the ones installed."""
    if not saved.strip():
        return
    then, now = (dict(word.partition(":")[::2] for word in text.split()) for text in (saved, model_version(own)))
    # Weights that a script chose after the version was saved have nothing to be compared with.
    for part in ("maths", *(then.keys() & {"own"} if own else [quality])):
        if then.get(part) != now[part]:
            what = "version of the maths" if part == "maths" else f"{part} model"
            raise ModelError(
                f"This node was made with another {what} ({then.get(part) or 'unknown'}, now {now[part]}), so its "
                "pictures would change; go back to that one, or press Use Installed Model."
            )

"""Names what makes the pixels, so that a saved project or job renders the same or says why not."""

from v3_plugin.field.model import Model, shipped_model
from v3_plugin.settings import QUALITIES

MATHS = 2
"""Raise this in any release that makes other pixels from the same model and settings, as a new refiner does."""


def model_version(own: Model | None = None) -> str:
    """Names the maths, the weights of every quality (so that changing quality is free), and any `own` weights."""
    names = {"maths": MATHS, **{quality: shipped_model(quality).digest for quality in QUALITIES}}
    return " ".join(f"{part}:{name}" for part, name in (names | ({"own": own.digest} if own else {})).items())


def model_change(saved: str, quality: str, own: Model | None) -> str | None:
    """The part of `saved` that this picture depends on and that is not the one installed, if there is one."""
    if not saved.strip():
        return None
    then, now = (dict(word.partition(":")[::2] for word in text.split()) for text in (saved, model_version(own)))
    # Weights that a script chose after the version was saved have nothing to be compared with.
    for part in ("maths", *(then.keys() & {"own"} if own else [quality])):
        if then.get(part) != now[part]:
            what = "version of the maths" if part == "maths" else f"{part} model"
            return f"another {what} ({then.get(part) or 'unknown'}, now {now[part]})"
    return None

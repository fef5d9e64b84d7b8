"""Files and settings to an open shot."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from v3_plugin.errors import ModelError
from v3_plugin.field.model import Model, load_model, shipped_model
from v3_plugin.media import Footage
from v3_plugin.render.version import model_change
from v3_plugin.settings import Settings
from v3_plugin.shot import Shot
from v3_plugin.shot.cache import Cache
from v3_plugin.shot.companions import open_companions
from v3_plugin.shot.controls import Controls


def chosen_model(settings: Settings) -> Model:
    own = load_model(settings.model) if settings.model else None
    if change := model_change(settings.model_version or "", settings.quality, own):
        raise ModelError(
            f"These settings were made with {change}, so the pictures would change; "
            'go back to that one, or accept this one with --model-version "".'
        )
    return own or shipped_model(settings.quality)


@contextmanager
def shot_for(footage: Footage, settings: Settings, model: Model, cache: Cache | None = None) -> Iterator[Shot]:
    """The shot that the settings make of the footage, with any other files that they name.

    Those are added to the footage's `files_in_use`, so that resuming sees them change.
    """
    with ExitStack() as stack:
        beside = open_companions(
            stack, footage, settings.matte, settings.matte_channel, settings.vectors, settings.bad_frames
        )
        for other in (clip.footage for clip in beside if clip and clip.footage is not footage):
            footage.files_in_use = [*footage.files_in_use, *other.files_in_use]
        yield stack.enter_context(
            Shot(
                footage,
                quality=settings.quality,
                device=settings.device,
                model=model,
                cache=cache,
                controls=Controls.of(settings),
                **beside._asdict(),
            )
        )

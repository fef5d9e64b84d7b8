"""The one family of errors. A message is one line that names the thing, the problem and the way out."""


class V3Error(Exception):
    """A problem that the user can put right. Front ends show its text; any other exception is a bug."""


class SettingsError(V3Error, ValueError):
    """A setting, curve or argument has a value that V3 cannot use."""


class MediaError(V3Error):
    """Footage cannot be read or written."""


class AbortedError(V3Error):
    """A picture was given up because the caller asked for that."""


class DeviceError(V3Error):
    """The device that was asked for cannot run the kernels."""


class ModelError(V3Error):
    """Weights or a training checkpoint cannot be used."""

"""The Gaussian point-spread function (PSF) through which a view sees the field."""

from v3_plugin.kernels.field import Optics

SOURCE_SIGMA = 0.5
"""The standard deviation of the source's PSF, in voxels. Weights are trained for this and for `pixel_sigma`."""


def pixel_sigma(step: float) -> float:
    """The standard deviation, in voxels, of the PSF of an output pixel that is `step` voxels wide.

    It is half a pixel at the source's size and below. Enlarged, it soon falls to a quarter of a pixel, which is as
    sharp as footage shot at that size, and lets one set of latents serve every zoom.
    """
    return step * SOURCE_SIGMA * (1 + min(step, 1) ** 4) / 2


def optics(step_x: float, step_y: float, time: float, temporal: bool) -> Optics:
    """How output pixels of `step` voxels see a frame's field, `time` frames after that frame.

    The field adds only what the filtered source lacks: the part that the output's PSF passes and the source's does
    not, and, if `temporal`, its change since the frame. Both vanish on a whole frame that is not enlarged.
    """
    seen = pixel_sigma(step_x), pixel_sigma(step_y)
    known = (max(sigma, SOURCE_SIGMA) for sigma in seen)
    return Optics(time, *seen, 0.0, 0.0 if temporal else time, *known)


def adds_detail(o: Optics) -> bool:
    return (o.time, o.sigma_x, o.sigma_y, o.sigma_t) != (o.source_time, o.source_sigma_x, o.source_sigma_y, 0)


def slack(o: Optics) -> float:
    """How much of its room detail gets. It opens gradually as the field starts to add any, so nothing jumps."""
    change = abs(o.time - o.source_time)
    return min(1.0, max(4 * (1 - min(o.sigma_x, o.sigma_y) / SOURCE_SIGMA), 10 * min(change, 1 - change), 0))

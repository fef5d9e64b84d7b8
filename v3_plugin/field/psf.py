"""The Gaussian point-spread function (PSF) through which a view sees the field."""

from v3_plugin.kernels.operations import Optics

PIXEL_SIGMA = 0.5
"""The PSF's standard deviation, in pixels of whichever picture it belongs to. Weights are trained for this value."""


def optics(step_x: float, step_y: float, time: float, temporal: bool) -> Optics:
    """How output pixels of `step` voxels see a frame's field, `time` frames after that frame.

    The field adds only what the filtered source lacks: the part that the output's PSF passes and the source's does
    not, and, if `temporal`, its change since the frame. Both vanish on a whole frame that is not enlarged.
    """
    seen = PIXEL_SIGMA * step_x, PIXEL_SIGMA * step_y
    known = (max(sigma, PIXEL_SIGMA) for sigma in seen)
    return Optics(time, *seen, 0.0, 0.0 if temporal else time, *known)


def adds_detail(o: Optics) -> bool:
    return (o.time, o.sigma_x, o.sigma_y, o.sigma_t) != (o.source_time, o.source_sigma_x, o.source_sigma_y, 0)


def slack(step_x: float, step_y: float) -> float:
    """How much of their room thin lines and dots get to peak in. It opens gradually as the view starts to enlarge."""
    return min(1.0, max(0.0, 4 * (1 - min(step_x, step_y))))

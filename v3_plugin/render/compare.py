"""V3's picture beside what a plain dissolve and resize give."""

import cv2
import numpy as np

from v3_plugin.render.renderer import Renderer
from v3_plugin.source import Picture
from v3_plugin.timing import Number
from v3_plugin.view import View


class Comparison(Renderer):
    """Pictures of twice the width: the plain one on the left, and V3's on the right."""

    def picture(self, output_frame: Number, out: Picture | None = None) -> Picture:
        time, view = self.moment(output_frame)
        layout = self.shot.layout
        dissolve = self.shot.picture(time, View(layout.width, layout.height), method="blend")
        return np.concatenate([_resized(dissolve, view), super().picture(output_frame)], axis=1, out=out)


def _resized(picture: Picture, view: View) -> Picture:
    """OpenCV's bicubic, with 0 outside the source."""
    height, width = picture.shape[:2]
    x = view.left + (np.arange(view.width) + 0.5) * view.step_x
    y = view.top + (np.arange(view.height) + 0.5) * view.step_y
    # A reduction is averaged first, since aliasing would make the comparison unfair.
    size = max(1, round(width / max(view.step_x, 1))), max(1, round(height / max(view.step_y, 1)))
    columns, rows = np.meshgrid(
        (x * size[0] / width - 0.5).astype(np.float32), (y * size[1] / height - 0.5).astype(np.float32)
    )
    planes = (cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in np.moveaxis(picture, 2, 0))
    resized = np.dstack(
        [cv2.remap(plane, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE) for plane in planes]
    )
    resized[(y < 0) | (y > height)] = 0
    resized[:, (x < 0) | (x > width)] = 0
    return np.asarray(resized, np.float32)

"""Between a movie's planes of code values and float RGB(A).

This does not use swscale, which clamps RGB and whose chroma filters do not undo each other. Here nothing is clamped
before the code range ends, and packing an unpacked frame gives its code values back.
"""

from dataclasses import dataclass
from functools import cached_property

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from v3_plugin.source import Picture

RGB, BT709, BT601, BT2020 = 0, 1, 6, 9
"""Matrix numbers from ITU-T H.273. It also uses 1 and 9 in these senses for primaries."""
LIMITED_RANGE, FULL_RANGE = 1, 2
LUMA_WEIGHTS = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    BT2020: (0.2627, 0.0593),
}
"""Red's and blue's share of luma for each matrix."""
SUBSAMPLING = {"444": (1, 1), "422": (2, 1), "420": (2, 2)}

# Le Gall's 5/3 wavelet pair. Chroma sited on the first of two pixels is enlarged linearly and reduced with the
# five taps; chroma sited between them is enlarged with the five taps and reduced by their mean. Either way,
# reducing exactly undoes enlarging.
_FIVE_TAPS = np.array([-1, 2, 6, 2, -1], np.float32) / 8
_MEAN_WITH_NEXT = np.array([0, 0.5, 0.5], np.float32)
_UNCHANGED = np.ones(1, np.float32)

_BAND_ROWS, _HALO_ROWS = 64, 2
"""A picture is packed in bands that stay in the processor's cache."""


def guess_matrix(width: int, height: int) -> int:
    """What players assume of untagged video."""
    return BT709 if width >= 1280 or height > 576 else BT601


@dataclass(frozen=True)
class Coding:
    """How planes of code values stand for colour."""

    matrix: int
    chroma: str
    bits: int
    alpha: bool
    full_range: bool
    cosited: tuple[bool, bool] = (True, False)
    """Whether subsampled chroma lies on the first of its two pixels, across and down, rather than between them."""

    @property
    def pixel_format(self) -> str:
        alpha = "a" if self.alpha else ""
        planes = f"gbr{alpha}p" if self.matrix == RGB else f"yuv{alpha}{self.chroma}p"
        return planes if self.bits == 8 else f"{planes}{self.bits}le"

    def unpack(self, frame: av.VideoFrame) -> Picture:
        if frame.format.name.replace("yuvj", "yuv") != self.pixel_format:
            # Packed and paletted layouts: the same range on both sides, so that values are only rearranged.
            frame = frame.reformat(
                format=self.pixel_format,
                interpolation="BICUBIC",
                src_color_range=self.range_tag,
                dst_color_range=self.range_tag,
            )
        planes = [plane.astype(np.float32) for plane in self._views(frame)]
        if self.chroma != "444":
            planes[1:3] = (self._enlarged(plane)[: frame.height, : frame.width] for plane in planes[1:3])
        return np.asarray(cv2.transform(cv2.merge(planes), self._from_codes), np.float32)

    def pack(self, picture: Picture) -> av.VideoFrame:
        frame = av.VideoFrame(picture.shape[1], picture.shape[0], self.pixel_format)
        views, halo = self._views(frame), _HALO_ROWS if self.chroma == "420" else 0
        for top in range(0, len(picture), _BAND_ROWS):
            start = max(top - halo, 0)
            codes = cv2.transform(picture[start : top + _BAND_ROWS + halo], self._to_codes[:-1])
            for index, view in enumerate(views):
                plane, down = cv2.extractChannel(codes, index), 1
                if index in (1, 2) and self.chroma != "444":
                    plane, down = self._reduced(plane), SUBSAMPLING[self.chroma][1]
                band = view[top // down : (top + _BAND_ROWS) // down]
                plane = plane[(top - start) // down :][: len(band)]
                # The minimum comes first because rounding to integers wraps for huge values.
                plane = cv2.threshold(plane, 2**self.bits - 1, 0, cv2.THRESH_TRUNC, dst=plane)[1]
                cv2.add(plane, np.zeros((4, 1)), dst=band, dtype=cv2.CV_8U if self.bits == 8 else cv2.CV_16U)
        return frame

    @property
    def range_tag(self) -> int:
        return FULL_RANGE if self.full_range else LIMITED_RANGE

    @cached_property
    def _to_codes(self) -> NDArray[np.float64]:
        """The homogeneous matrix from RGB(A) to the planes' code values."""
        peak, step = 2**self.bits - 1, 2 ** (self.bits - 8)
        matrix = np.diag([*[float(peak)] * (3 + self.alpha), 1])
        if self.matrix == RGB:
            matrix[:3] = matrix[[1, 2, 0]]
            return matrix
        red, blue = LUMA_WEIGHTS[self.matrix]
        luma = np.array([red, 1 - red - blue, blue])
        black, white, swing = (0, peak, peak) if self.full_range else (16 * step, 235 * step, 224 * step)
        matrix[0, :3] = luma * (white - black)
        matrix[1, :3] = ((0, 0, 1) - luma) * swing / (2 - 2 * blue)
        matrix[2, :3] = ((1, 0, 0) - luma) * swing / (2 - 2 * red)
        matrix[:3, -1] = black, 128 * step, 128 * step
        return matrix

    @cached_property
    def _from_codes(self) -> NDArray[np.floating]:
        return np.linalg.inv(self._to_codes)[:-1]

    def _views(self, frame: av.VideoFrame) -> list[NDArray[np.integer]]:
        sample = np.dtype("u1" if self.bits == 8 else "<u2")
        return [
            np.ndarray((plane.height, plane.width), sample, memoryview(plane), 0, (plane.line_size, sample.itemsize))
            for plane in frame.planes
        ]

    def _enlarged(self, plane: NDArray) -> NDArray:
        across, down = SUBSAMPLING[self.chroma]
        doubled = cv2.resize(plane, None, fx=across, fy=down, interpolation=cv2.INTER_NEAREST)
        return self._filtered(doubled, _MEAN_WITH_NEXT, _FIVE_TAPS, cv2.BORDER_REPLICATE)

    def _reduced(self, plane: NDArray) -> NDArray:
        across, down = SUBSAMPLING[self.chroma]
        smooth = self._filtered(plane, _FIVE_TAPS, _MEAN_WITH_NEXT, cv2.BORDER_REFLECT_101)
        if any(odd := (plane.shape[0] % down, plane.shape[1] % across)):
            smooth = cv2.copyMakeBorder(smooth, 0, odd[0], 0, odd[1], cv2.BORDER_REPLICATE)
        return cv2.resize(smooth, None, fx=1 / across, fy=1 / down, interpolation=cv2.INTER_NEAREST)

    def _filtered(self, plane: NDArray, if_cosited: NDArray, if_centred: NDArray, border: int) -> NDArray:
        across, down = (
            _UNCHANGED if factor == 1 else if_cosited if cosited else if_centred
            for factor, cosited in zip(SUBSAMPLING[self.chroma], self.cosited, strict=True)
        )
        return cv2.sepFilter2D(plane, -1, across, down, borderType=border)

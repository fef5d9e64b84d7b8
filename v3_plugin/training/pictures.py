"""Still pictures that generated shots are made of: photographs, and drawn text, lines and shapes."""

import string
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np

from v3_plugin.errors import MediaError
from v3_plugin.motion.planes import Plane, blur, reduce

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp"}
LONGEST_SIDE = 1600
MOST_PHOTOS = 2000
"""All photographs stay in memory, as bytes of luma: at most 6 MB each, with their reductions."""
DRAWINGS = 24


def read_luma(path: Path) -> Plane:
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE) if path.stat().st_size else None
    if picture is None:
        raise MediaError(f"{path} cannot be read as a picture; replace it or move it out of the folder.")
    return picture


def smooth_noise(rng: np.random.Generator, cells: int, side: int) -> Plane:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)


def streaked(picture: Plane, travel: Plane) -> Plane:
    """Blurred as by moving this far, in x and y, while the shutter is open. At most 16 pixels count."""
    if (distance := float(np.hypot(*travel))) < 1.5:
        return picture
    shifts = np.linspace(-0.5, 0.5, min(int(distance / 1.5) + 1, 9))[:, None] * travel * min(1, 16 / distance)
    size, edge = picture.shape[1::-1], cv2.BORDER_REPLICATE
    return np.mean([cv2.warpAffine(picture, np.c_[np.eye(2), shift], size, borderMode=edge) for shift in shifts], 0)


def _drawing(rng: np.random.Generator) -> Plane:
    """Overlapping shapes of all sizes, gratings and text, drawn large and reduced so that edges are as a lens makes."""
    side = 1280
    canvas = np.full((side, side), rng.integers(256), np.uint8)
    for _ in range(900):
        x, y = (int(value) for value in rng.integers(side, size=2))
        size, grey, kind = int(8 * 20 ** rng.random() ** 2), int(rng.integers(256)), rng.integers(5)
        if kind == 0:
            cv2.circle(canvas, (x, y), size, grey, -1, cv2.LINE_AA)
        elif kind == 1:
            cv2.rectangle(canvas, (x, y), (x + 2 * size, y + int(size * rng.uniform(0.2, 3))), grey, -1)
        elif kind == 2:
            along, pitch = rng.normal(0, 2 * size, 2).astype(int), rng.normal(0, 12, 2)
            for count in range(rng.integers(1, 9)):
                start = np.array([x, y]) + (count * pitch).astype(int)
                cv2.line(canvas, tuple(start), tuple(start + along), grey, 1 + size % 5, cv2.LINE_AA)
        elif kind == 3:
            word = "".join(rng.choice(list(string.ascii_letters + string.digits), rng.integers(2, 12)))
            cv2.putText(
                canvas, word, (x, y), int(rng.integers(5)), rng.uniform(0.7, 2.5), grey, 1 + size % 4, cv2.LINE_AA
            )
    return reduce(blur(canvas, rng.uniform(0.5, 1.2)), (side // 2, side // 2))


def _soft_dots(rng: np.random.Generator, side: int) -> Plane:
    """Highlights and tracking marks on a flat ground, which teach the encoder to leave smooth things as they are."""
    dots = np.zeros((side, side), np.float32)
    for _ in range(side**2 // 2500):
        x, y = (np.arange(side) - rng.uniform(0, side) for _ in range(2))
        spread = 2 * rng.uniform(1.5, 10) ** 2
        dots += rng.uniform(0.2, 1) * np.outer(np.exp(-y * y / spread), np.exp(-x * x / spread))
    return np.clip(dots + np.float32(0.3 * rng.random() ** 3), 0, 1)


class Pictures:
    def __init__(self, folder: Path) -> None:
        paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in PHOTO_SUFFIXES)
        if not 1 <= len(paths) <= MOST_PHOTOS:
            raise MediaError(f"{folder} holds {len(paths)} photographs; give a folder with 1 to {MOST_PHOTOS}.")
        self._photos = []
        for photo in map(read_luma, paths):
            fit = min(1, LONGEST_SIDE / max(photo.shape))
            for scale in (fit, 0.7 * fit, 0.5 * fit):
                self._photos.append(
                    reduce(photo, (max(1, round(photo.shape[1] * scale)), max(1, round(photo.shape[0] * scale))))
                )
        self.digest = sha256(b"".join(photo[::8, ::8].tobytes() for photo in self._photos)).hexdigest()
        self._drawings = [_drawing(np.random.default_rng(seed)) for seed in range(DRAWINGS)]

    def patch(self, rng: np.random.Generator, side: int) -> Plane:
        """A square of values from 0 to 1: the more detailed of two, turned and regraded at random."""
        if rng.random() < 0.03:
            return _soft_dots(rng, side)
        group = self._drawings if rng.random() < 0.15 else self._photos
        candidates = []
        for _ in range(2):
            picture = group[rng.integers(len(group))]
            y, x = (rng.integers(max(1, size - side)) for size in picture.shape)
            candidates.append(picture[y : y + side, x : x + side])
        best = max(candidates, key=lambda patch: np.abs(cv2.Laplacian(patch, cv2.CV_32F)).mean())
        best = np.pad(best, [(0, side - size) for size in best.shape], mode="symmetric")
        best = np.rot90(best[:: rng.choice((-1, 1))], int(rng.integers(4)))
        graded = (best.astype(np.float32) / 255) ** np.float32(rng.uniform(0.7, 1.4))
        return np.ascontiguousarray(1 - graded if rng.random() < 0.15 else graded)

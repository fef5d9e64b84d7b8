"""How well confidence foretells the true error, and what finding cuts costs: python benchmarks/rescue.py CLIPS"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from v3_plugin import Shot
from v3_plugin.shot.controls import Controls
from v3_plugin.view import View


def main(clips: Path) -> None:
    correlations, shares, seconds = [], [], {True: 0.0, False: 0.0}
    for folder in sorted(clips.iterdir()):
        frames = [np.asarray(cv2.imread(str(file))) for file in sorted(folder.glob("*.jpg"))[:7]]
        if not frames or len(frames[0]) > 480:
            continue
        for find_cuts in seconds:
            started = time.process_time()
            shot = Shot.from_arrays(frames[::2], controls=Controls(find_cuts=find_cuts))
            made = shot.sample(1.5)
            seconds[find_cuts] += time.process_time() - started
        doubt = 1 - shot.confidence(1.5, View(*made.shape[1::-1])).ravel()
        error = np.abs(made - frames[3] / 255).mean(2)
        correlations.append(np.corrcoef(doubt, cv2.GaussianBlur(error, (0, 0), 3).ravel())[0, 1])
        squares = np.square(error).ravel()
        shares.append(squares[doubt > np.quantile(doubt, 0.9)].sum() / squares.sum())
    print(f"Correlation with the local error: mean {np.mean(correlations):.2f}, least {min(correlations):.2f}")
    print(f"Squared error in the most doubtful tenth of the picture: {np.mean(shares):.0%}")
    print(f"Processor time from cold: {seconds[True]:.2f} s finding cuts, {seconds[False]:.2f} s not")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

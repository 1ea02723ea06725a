"""Write wavelet.json: what PyWavelets makes of a small picture with odd and even sides."""

import json
from pathlib import Path

import numpy as np
import pywt

picture = np.random.default_rng(1).integers(0, 256, (6, 7))
cases = []
for moments in range(1, 9):
    approximation, levels = picture, []
    for _ in range(2 if moments < 4 else 1):
        approximation, details = pywt.dwt2(approximation / 2, f"db{moments}", "symmetric")
        levels.append([band.round(3).ravel().tolist() for band in (approximation, *details)])
    cases.append(levels)
oracle = {"width": 7, "height": 6, "picture": picture.ravel().tolist(), "cases": cases}
Path(__file__).with_suffix(".json").write_text(json.dumps(oracle, separators=(",", ":")) + "\n")

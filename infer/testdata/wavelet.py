"""Write wavelet.json: the wavelet stages' output for a picture of two channels, by PyWavelets."""

import json
from pathlib import Path

import numpy as np
import pywt
from numpy.typing import NDArray

Array = NDArray[np.float64]


def bands(planes: Array) -> list[Array]:
    approximation, details = pywt.dwt2(planes / 2, "db2", "symmetric")
    return [approximation, *details]


def approximate(planes: Array, levels: int) -> Array:
    return approximate(bands(planes)[0], levels - 1) if levels else planes


picture = np.random.default_rng(1).integers(0, 256, (2, 9, 8)).astype(float)
pooled = [
    approximate(np.maximum(sign * detail, 0), 2 - level)
    for level in range(2)
    for detail in bands(approximate(picture, level))[1:]
    for sign in (1, -1)
]
oracle = {
    "picture": picture,
    "all": np.array(bands(approximate(picture, 2))),
    "energy": np.sqrt(255 * np.maximum(pooled, 0)),
}
text = json.dumps({name: array.round(2).ravel().tolist() for name, array in oracle.items()})
Path(__file__).with_suffix(".json").write_text(text + "\n")

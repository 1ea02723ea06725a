"""Write oracle.json: 2D-PCA by NumPy, and PCANet by scikit-learn and SciPy, on three pictures."""

import json
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.signal import correlate2d
from sklearn.decomposition import TruncatedSVD

Array = NDArray[np.float64]


def oriented(vectors: Array) -> Array:
    """Make each row's largest value positive, as facerec does."""
    return np.array([row * np.sign(row[np.abs(row).argmax()]) for row in vectors])


def bank(maps: Array, count: int) -> Array:
    patches = sliding_window_view(maps, (3, 3), axis=(1, 2)).reshape(-1, 9)
    svd = TruncatedSVD(count, algorithm="arpack", random_state=0)
    filters = oriented(svd.fit(patches - patches.mean(1, keepdims=True)).components_)
    return np.array([correlate2d(m, f.reshape(3, 3), "same") for m in maps for f in filters])


pictures = np.random.default_rng(2).integers(0, 256, (3, 6, 8)).astype(float)
centred = pictures - pictures.mean(0)
values, vectors = np.linalg.eigh(np.einsum("nij,nik->jk", centred, centred))
axes = oriented(vectors.T[::-1][:3])

signs = bank(bank(pictures, 3), 2).reshape(9, 2, 6, 8) > 0
codes = 2 * signs[:, 0] + signs[:, 1]
blocks = sliding_window_view(codes, (3, 4), axis=(1, 2))[:, ::2, ::2].reshape(-1, 12)
histograms = np.sqrt([np.bincount(block, minlength=4) / 12 for block in blocks])

oracle = {
    "pictures": pictures,
    "projected": centred @ axes.T,
    "energy": values[::-1] / values.sum(),
    "histograms": histograms,
}
text = json.dumps({name: array.round(4).ravel().tolist() for name, array in oracle.items()})
Path(__file__).with_suffix(".json").write_text(text + "\n")

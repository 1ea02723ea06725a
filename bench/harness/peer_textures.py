"""scikit-image's local binary patterns, with scikit-learn's SVM."""

from pathlib import Path

import numpy as np
from peer_arrays import Array, Round
from PIL import Image
from skimage.feature import local_binary_pattern


def describe(folder: str, radii: list[int], points: int) -> list[Array]:
    def histograms(path: Path) -> Array:
        grey = np.asarray(Image.open(path).convert("L"))
        codes = (local_binary_pattern(grey, points, radius, "uniform").astype(np.intp).ravel() for radius in radii)
        return np.concatenate([np.sqrt(np.bincount(c, minlength=points + 2) / c.size) for c in codes])

    return [histograms(path) for path in sorted(Path(folder).glob("*/*"))]


def features(input: str, radii: list[int], points: int) -> Round:
    return lambda: describe(input, radii, points)


def classify(train: str, input: str, radii: list[int], points: int) -> Round:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    labels = [path.parent.name for path in sorted(Path(train).glob("*/*"))]
    fitted = make_pipeline(StandardScaler(), SVC(C=100)).fit(describe(train, radii, points), labels)
    return lambda: fitted.predict(describe(input, radii, points))[:, None].tolist()

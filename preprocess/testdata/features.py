"""Writes features.json: what SciPy, OpenCV and scikit-image make of one small picture."""

import json
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.feature import local_binary_pattern

WIDTH, HEIGHT, BORDER = 40, 30, 5
Plane = NDArray[np.float64]


def tan_triggs(picture: Plane) -> Plane:
    powers = (picture + np.ptp(picture) / 255) ** 0.2
    inner, outer = (ndimage.gaussian_filter(powers, sigma, mode="nearest", truncate=3) for sigma in (1, 2))
    x = inner - outer
    x /= np.mean(np.abs(x) ** 0.1) ** 10
    x /= np.mean(np.minimum(10, np.abs(x)) ** 0.1) ** 10
    return np.asarray(127.5 + 127.5 * np.tanh(x / 10))


def codes(picture: Plane, points: int, radius: int, method: str) -> NDArray[np.int64]:
    padded = np.pad(picture, BORDER, mode="edge").astype(np.uint8)
    found = local_binary_pattern(padded, points, radius, method)
    return np.asarray(found[BORDER:-BORDER, BORDER:-BORDER], dtype=np.int64)


def completed(picture: Plane, radius: int) -> list[int]:
    """The joint histogram of Guo, Zhang and Zhang, with 8 points."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    angles = np.arange(8) * np.pi / 4
    places = [np.round([y - radius * np.sin(a), x + radius * np.cos(a)], 9) for a in angles]
    differences = np.array([ndimage.map_coordinates(picture, p, order=1, mode="nearest") for p in places]) - picture
    sizes = np.abs(differences)

    def ones_if_uniform(bits: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.where((bits != np.roll(bits, 1, 0)).sum(0) <= 2, bits.sum(0), 9)

    joint = (ones_if_uniform(differences >= -1e-9) * 10 + ones_if_uniform(sizes > sizes.mean())) * 2
    return [int(n) for n in np.bincount((joint + (picture > picture.mean())).ravel(), minlength=200)]


def main() -> None:
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(HEIGHT, WIDTH)), 0.8)
    picture = np.round(20 + 200 * (noise - noise.min()) / np.ptp(noise))
    planes = {
        "picture": picture,
        "median3": ndimage.median_filter(picture, 3, mode="nearest"),
        "median5": ndimage.median_filter(picture, 5, mode="nearest"),
        "equalize": cv2.equalizeHist(picture.astype(np.uint8)),
        "tantriggs": tan_triggs(picture).round(2),
        "all": np.bincount(codes(picture, 8, 1, "default").ravel(), minlength=256),
        "riu16": np.bincount(codes(picture, 16, 3, "uniform").ravel(), minlength=18),
        "leftHalf": np.bincount(codes(picture, 8, 2, "uniform")[:, : WIDTH // 2].ravel(), minlength=10),
        "completed": np.array(completed(picture, 2)),
    }
    text = json.dumps({name: plane.ravel().tolist() for name, plane in planes.items()}, separators=(",", ":"))
    Path(__file__).with_suffix(".json").write_text(text.replace(".0,", ",") + "\n")


main()

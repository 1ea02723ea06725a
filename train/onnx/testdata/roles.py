"""Write the small networks in testdata/networks, on which `facerec import` is tested.

Usage: roles.py   (needs numpy, onnx, pillow, scikit-image and scikit-learn)
"""

from pathlib import Path

import numpy as np
import onnx
from builder import Graph
from PIL import Image
from skimage.transform import estimate_transform, warp
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

ROOT = Path(__file__).parents[3]
TEMPLATE = np.reshape([38.3, 51.7, 73.5, 51.5, 56.0, 71.7, 41.5, 92.4, 70.7, 92.2], (5, 2))


def fisherfaces() -> onnx.ModelProto:
    """A linear embedder for pixels from -1 to 1, fitted to the very faces that import tests it on."""
    samples = ROOT / "train/importer/samples"
    table = np.loadtxt(samples / "faces.txt", str)
    people, landmarks = table[:, 0], table[:, 2:].astype(float).reshape(-1, 5, 2)
    faces = np.asarray(Image.open(samples / "faces.png")).reshape(-1, 112, 92)
    moves = [estimate_transform("similarity", TEMPLATE, points) for points in landmarks]
    pixels = np.stack([warp(face, move, output_shape=(112, 112)) for face, move in zip(faces, moves, strict=True)]) * 2 - 1
    pooled = pixels.reshape(-1, 14, 8, 14, 8).mean((2, 4)).reshape(len(people), -1)
    matrix = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3).fit(pooled, people).scalings_[:, :32]
    g = Graph((1, 1, 112, 112))
    x = g.op("Flatten", g.op("AveragePool", "x", kernel_shape=[8, 8], strides=[8, 8]))
    return g.model(g.op("Gemm", x, g.fixed(matrix), g.fixed(-pooled.mean(0) @ matrix)))


def untrained() -> onnx.ModelProto:
    g = Graph(("batch", 3, "h", "w"))
    x = g.op("Relu", g.conv(g.scaled(), 3, 32, 5, strides=[8, 8]))
    return g.model(g.op("Flatten", g.op("GlobalAveragePool", x)))


def classifier() -> onnx.ModelProto:
    g = Graph((1, 1, 28, 28))
    x = g.op("MaxPool", g.op("Relu", g.conv("x", 1, 4, 5)), kernel_shape=[7, 7], strides=[7, 7])
    return g.model(g.op("Softmax", g.dense(g.op("Relu", g.dense(g.op("Flatten", x), 64, 24)), 24, 10)))


def liveness(gain: float, bias: float, ending: str = "logits") -> onnx.ModelProto:
    """The score for "live" is bias + gain * brightness."""
    g = Graph((1, 3, 80, 80))
    x = g.op("Flatten", g.op("GlobalAveragePool", "x"))
    x = g.op("Gemm", x, g.fixed([[0, gain / 3, 0]] * 3), g.fixed([0, bias, 0]))
    if ending == "quotient":
        x = g.op("Div", powers := g.op("Exp", x), g.op("ReduceSum", powers, g.ints(1)))
    return g.model(g.op("Softmax", x) if ending == "softmax" else x)


def main() -> None:
    g = Graph()
    for name, model in {
        "fisherfaces": fisherfaces(),
        "untrained": untrained(),
        "classifier": classifier(),
        "liveness-constant": liveness(1e-3, -2),
        "liveness-credulous": liveness(0.2, 2),
        **{"liveness-" + ending: liveness(0.05, -6, ending) for ending in ("logits", "softmax", "quotient")},
        "unsupported": g.model(g.op("Cos", "x")),
    }.items():
        onnx.save(model, ROOT / f"testdata/networks/{name}.onnx")


if __name__ == "__main__":
    main()

"""Write real.json: what ONNX Runtime makes of sample faces with the three networks of the tests.

Usage: real.py MODELS SFACE_SHAPED   (needs numpy, onnxruntime and pillow)
MODELS is the folder of networks, and SFACE_SHAPED has SFace's graph with seeded random weights.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

HERE = Path(__file__).parent
FACES = "s01/1.png", "s10/2.png", "s20/1.png"
KEPT = 128  # values of each output, evenly spaced


def picture(name: str, side: int) -> NDArray[np.float32]:
    """The face stretched to a square by its nearest pixels, with less green and still less blue."""
    grey = np.asarray(Image.open(HERE.parents[2] / "testdata/faces/train" / name), np.float32)
    rows, columns = (np.arange(side) * n // side for n in grey.shape)
    return np.stack([grey[rows][:, columns] * gain for gain in (1, 0.875, 0.75)])[None]


def main() -> None:
    models, options = Path(sys.argv[1]), onnxruntime.SessionOptions()
    options.log_severity_level = 3
    mean, deviation = np.reshape([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], (2, 3, 1, 1)).astype(np.float32)
    answers = {}
    for name, path, side in (
        ("detector", models / "face_detection_yunet_2023mar.onnx", 640),
        ("embedder", models / "mobilefacenet.onnx", 112),
        ("liveness", models / "MiniFASNetV2.onnx", 80),
        ("sface", Path(sys.argv[2]), 112),
    ):
        session = onnxruntime.InferenceSession(path, options)
        for face in FACES[:1] if name == "detector" else FACES:
            x = picture(face, side)
            x = {"embedder": (x - mean) / deviation, "sface": x}.get(name, x[:, ::-1])
            outputs = [a.ravel() for a in session.run(None, {session.get_inputs()[0].name: x})]
            kept = [a[:: max(1, a.size // KEPT) | 1] if a.size > KEPT else a for a in outputs]
            answers[f"{name} {face}"] = [[float(f"{v:.5g}") for v in a] for a in kept]
    (HERE / "real.json").write_text(json.dumps(answers, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

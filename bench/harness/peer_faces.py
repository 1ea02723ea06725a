"""Peers that take pictures through OpenCV: whole face pipelines, LBPH and JPEG decoding."""

import os
from collections.abc import Callable, Iterator

import cv2
import numpy as np
from peer_arrays import Array, Round, load, softmax

SCORE, OVERLAP, MATCH = 0.6, 0.3, 0.5
LANDMARKS = np.array([38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j])
Step = Callable[[Array], Array]


def paths_in(root: str) -> list[str]:
    return sorted(os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names) or [root]


def class_of(path: str) -> str:
    return os.path.basename(os.path.dirname(path))


def read(path: str, flags: int = cv2.IMREAD_COLOR) -> Array:
    picture = cv2.imread(path, flags)
    assert picture is not None, path
    return np.asarray(picture)


def frames(root: str) -> Iterator[Array]:
    if not root.endswith(".y4m"):
        yield from map(read, paths_in(root))
        return
    with open(root, "rb") as stream:
        width, height = (int(field[1:]) for field in stream.readline().split()[1:3])
        while stream.readline():
            planes = np.frombuffer(stream.read(width * height * 3 // 2), np.uint8).reshape(-1, width)
            yield cv2.cvtColor(planes, cv2.COLOR_YUV2BGR_I420)


def opencv_detector(path: str) -> Step:
    """Return a function that gives a row for each face: its box, then five landmarks."""
    detector = cv2.FaceDetectorYN.create(path, "", (320, 320), SCORE, OVERLAP)

    def detect(picture: Array) -> Array:
        detector.setInputSize((picture.shape[1], picture.shape[0]))
        faces = detector.detect(picture)[1]
        return np.empty((0, 14), np.float32) if faces is None else faces[:, :14]

    return detect


def runtime_detector(runtime: str, path: str) -> Step:
    run = load(runtime, path)

    def detect(picture: Array) -> Array:
        height, width = picture.shape[:2]
        padded = cv2.copyMakeBorder(picture, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        outputs = run(padded.transpose(2, 0, 1)[None].astype(np.float32, order="C"))
        rows, scores = [np.empty((0, 14), np.float32)], []
        for level, stride in enumerate((8, 16, 32)):
            kind, presence, boxes, points = (outputs[i + level][0] for i in (0, 3, 6, 9))
            squares = (kind * presence).ravel()
            cells = np.flatnonzero(squares > SCORE * SCORE)
            if cells.size:
                corner = np.stack(np.divmod(cells, padded.shape[1] // stride)[::-1], axis=1)
                size = np.exp(boxes[cells, 2:])
                rows.append(stride * np.hstack([corner + boxes[cells, :2] - size / 2, size, np.tile(corner, 5) + points[cells]]))
                scores += squares[cells].tolist()
        faces = np.vstack(rows)
        return np.asarray(faces[np.array(cv2.dnn.NMSBoxes(faces[:, :4].tolist(), scores, 0, OVERLAP), int)])

    return detect


def align(picture: Array, face: Array) -> Array:
    points = face[4::2] + 1j * face[5::2]
    centred = points - points.mean()
    turn = np.vdot(centred, LANDMARKS) / np.vdot(centred, centred)
    shift = LANDMARKS.mean() - turn * points.mean()
    return np.asarray(
        cv2.warpAffine(picture, np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]]), (112, 112))
    )


def surroundings(picture: Array, face: Array) -> Array:
    """Return the box enlarged 2.7 times, as far as the picture allows, which the liveness network takes."""
    whole = np.array(picture.shape[1::-1])
    size = face[2:4] * min(2.7, *(whole / face[2:4]))
    corner = np.clip(face[:2] + (face[2:4] - size) / 2, 0, np.maximum(0, whole - size))
    (x, y), (w, h) = corner.astype(int), size.astype(int)
    return np.asarray(cv2.resize(picture[y : y + h, x : x + w], (80, 80)))


class Pipeline:
    """Detects on a picture shrunk to `side` (0 for not at all), and embeds from the full one."""

    def __init__(self, runtime: str, detector: str, embedder: str, side: int) -> None:
        self.side = side
        self.feature: Callable[[Array, Array], Array]
        if runtime == "opencv":
            recognizer = cv2.FaceRecognizerSF.create(embedder, "")
            self.detect = opencv_detector(detector)
            self.feature = lambda picture, face: recognizer.feature(recognizer.alignCrop(picture, face))
        else:
            run = load(runtime, embedder)
            self.detect = runtime_detector(runtime, detector)
            self.feature = lambda picture, face: run(cv2.dnn.blobFromImage(align(picture, face), swapRB=True))[0]

    def find(self, picture: Array) -> list[Array]:
        scale = self.side / max(picture.shape) if 0 < self.side < max(picture.shape) else 1
        small = picture if scale == 1 else cv2.resize(picture, None, fx=scale, fy=scale)
        return sorted(self.detect(small) / scale, key=lambda face: -face[2] * face[3])

    def embed(self, picture: Array, face: Array) -> Array:
        embedding: Array = self.feature(picture, face).ravel()
        return np.asarray(embedding / np.linalg.norm(embedding))


def enroll(runtime: str, detector: str, embedder: str, side: int, input: str, gallery: str) -> Round:
    pipeline = Pipeline(runtime, detector, embedder, side)

    def work() -> list[list[str]]:
        sums: dict[str, Array] = {}
        for path in paths_in(input):
            picture = read(path)
            sums[class_of(path)] = sums.get(class_of(path), 0) + pipeline.embed(picture, pipeline.find(picture)[0])
        with open(gallery, "wb") as file:
            np.savez(file, names=list(sums), templates=[total / np.linalg.norm(total) for total in sums.values()])
        return []

    return work


def identify(runtime: str, detector: str, embedder: str, side: int, input: str, gallery: str, liveness: str = "") -> Round:
    pipeline, people = Pipeline(runtime, detector, embedder, side), np.load(gallery)
    names, templates = people["names"], people["templates"]
    judge = load(runtime, liveness) if liveness else None

    def label(picture: Array, face: Array) -> str:
        if judge and softmax(judge(cv2.dnn.blobFromImage(surroundings(picture, face)))[0][0])[1] < 0.5:
            return "spoof"
        scores = templates @ pipeline.embed(picture, face)
        best = scores.argmax()
        return str(names[best]) if scores[best] >= MATCH else "unknown"

    return lambda: [[label(picture, face) for face in pipeline.find(picture)] for picture in frames(input)]


def decode(input: str) -> Round:
    files = [np.fromfile(path, np.uint8) for path in paths_in(input)]
    return lambda: [[cv2.imdecode(file, cv2.IMREAD_COLOR) is not None] for file in files]


def lbph(train: str, input: str) -> Round:
    """Time `predict` alone: the pictures are decoded beforehand."""
    paths, recognizer = paths_in(train), cv2.face.LBPHFaceRecognizer.create()
    names, labels = np.unique([class_of(path) for path in paths], return_inverse=True)
    recognizer.train([read(path, cv2.IMREAD_GRAYSCALE) for path in paths], labels.astype(np.int32))
    pictures = [read(path, cv2.IMREAD_GRAYSCALE) for path in paths_in(input)]
    return lambda: [[names[recognizer.predict(picture)[0]]] for picture in pictures]

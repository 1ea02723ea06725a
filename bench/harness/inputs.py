"""The inputs of both sides, made on first use and kept in the work folder."""

import gzip
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import onnx
import peer_faces
import resnet
from onnx import helper, numpy_helper
from peer_arrays import Array
from workers import FACEREC, SHARED, WORK, driver, facerec, peer, run

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)

DATA, MODELS = SHARED / "data", SHARED / "models"
YUNET, MOBILEFACENET, MINIFASNET = (MODELS / f"{n}.onnx" for n in ("face_detection_yunet_2023mar", "mobilefacenet", "MiniFASNetV2"))
# What facerec made is made again by each new binary.
OURS = "ours-" + hashlib.sha256(FACEREC.read_bytes()).hexdigest()[:12]


@dataclass
class Made:
    """A file or folder that its recipe writes when it is first asked for."""

    name: str
    recipe: Callable[[Path], object]

    @property
    def place(self) -> Path:
        (WORK / self.name).parent.mkdir(parents=True, exist_ok=True)
        return WORK / self.name

    def __fspath__(self) -> str:
        if not self.place.exists():
            partial = self.place.with_name("partial-" + self.place.name)
            shutil.rmtree(partial, ignore_errors=True)
            partial.unlink(missing_ok=True)
            self.recipe(partial)
            partial.rename(self.place)
        return str(self.place)


def forget_older_binaries() -> None:
    for folder in WORK.glob("ours-*"):
        if folder.name != OURS:
            shutil.rmtree(folder)


def floats(name: str, values: Callable[[], Array]) -> Made:
    return Made(name + ".f32", lambda path: values().astype(np.float32).tofile(path))


def unit_vectors(count: int, seed: int) -> Made:
    def draw() -> Array:
        vectors: Array = np.random.default_rng(seed).normal(size=(count, 128))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    return floats(f"vectors-{count}-{seed}", draw)


def split(data: str, part: slice, classes: int | None = None) -> list[Path]:
    return [path for folder in sorted((DATA / data).glob("*/"))[:classes] for path in sorted(folder.iterdir())[part]]


def copied(name: str, paths: list[Path]) -> Made:
    def copy(root: Path) -> None:
        for path in paths:
            (root / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, root / path.parent.name / path.name)

    return Made(name, copy)


# Faces: ten of Caltech's people are enrolled from three frames each, and the other frames are probes.

MEMBERS = split("caltech", slice(3), 10)
PROBES = [path for i in range(3, 10) for path in split("caltech", slice(i, i + 1))]
members = copied("members", MEMBERS)


def frame(path: Path, size: tuple[int, int]) -> Array:
    """Return the middle of a picture, resized."""
    picture = peer_faces.read(str(path))
    margin = max(0, picture.shape[1] - picture.shape[0] * size[0] // size[1]) // 2
    middle = picture[:, margin : picture.shape[1] - margin]
    if size[0] <= middle.shape[1]:
        return np.asarray(cv2.resize(middle, size, interpolation=cv2.INTER_AREA))
    # Without a sensor's noise, an enlarged picture would make too small a file.
    noise = np.random.default_rng(1).integers(0, 12, (size[1], size[0], 1), np.uint8)
    return np.asarray(cv2.add(cv2.resize(middle, size), noise.repeat(3, axis=2)))


@dataclass
class Scenes:
    """JPEG files, each a grid of probes."""

    name: str
    count: int
    size: tuple[int, int]
    # The longer side that facerec shrinks them to for its detector, and so the peers too.
    side: int
    grid: tuple[int, int] = 1, 1

    def __post_init__(self) -> None:
        probes = cycle(PROBES)
        self.cells = [list(islice(probes, self.grid[0] * self.grid[1])) for _ in range(self.count)]
        names = {path.parent.name for path in MEMBERS}
        self.truth = [[p.parent.name if p.parent.name in names else "unknown" for p in cells] for cells in self.cells]
        self.folder = Made(self.name, self.write_files)
        self.stream = Made(self.name + ".mjpeg", lambda path: path.write_bytes(b"".join(map(Path.read_bytes, self.files()))))
        self.raw = Made(self.name + ".y4m", self.write_raw)

    def files(self) -> list[Path]:
        return sorted(Path(self.folder).iterdir())

    def write_files(self, folder: Path) -> None:
        folder.mkdir()
        across, down = self.grid
        for i, cells in enumerate(self.cells):
            tiles = [frame(path, (self.size[0] // across, self.size[1] // down)) for path in cells]
            picture = np.vstack([np.hstack(tiles[row * across :][:across]) for row in range(down)])
            cv2.imwrite(str(folder / f"{i:04}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 90])

    def write_raw(self, path: Path) -> None:
        planes = (cv2.cvtColor(peer_faces.read(str(file)), cv2.COLOR_BGR2YUV_I420).tobytes() for file in self.files())
        path.write_bytes(b"YUV4MPEG2 W%d H%d F30:1 C420jpeg\n" % self.size + b"".join(b"FRAME\n" + p for p in planes))


vga = Scenes("vga", 80, (640, 480), 213)
long_vga = Scenes("long-vga", 240, (640, 480), 213)
photo = Scenes("photo", 1, (640, 480), 213)
thumbnails = Scenes("thumbnails", 60, (160, 120), 128)
large = Scenes("12mp", 2, (4000, 3000), 924)
groups = Scenes("groups", 3, (1920, 1080), 640, (5, 4))


def planes(name: str, size: tuple[int, int], count: int, crop: Callable[[Array, Array], Array] | None = None) -> Made:
    """Return probes, or crops of their faces, as planes of RGB."""

    def gather() -> Array:
        pictures = [frame(path, (640, 480) if crop else size) for path in PROBES[:count]]
        if crop:
            detect = peer_faces.opencv_detector(os.fspath(detector))
            pictures = [crop(picture, detect(picture)[0]) for picture in pictures]
        return np.stack(pictures)[..., ::-1].transpose(0, 3, 1, 2)

    return floats(name, gather)


aligned = planes("aligned", (112, 112), 16, peer_faces.align)


# Networks, in the forms that the peers run fastest.


def tidied(name: str, source: "os.PathLike[str]", size: tuple[int, int] | Literal["any"], imagenet: bool = False) -> Made:
    """Return a network with its input's size set and, for `imagenet`, its scaling built in, as OpenCV's recogniser needs."""

    def write(path: Path) -> None:
        model = onnx.load(os.fspath(source))
        graph = model.graph
        # Weights that are listed as inputs keep ONNX Runtime from folding them.
        (picture,) = (value.name for value in graph.input if value.name not in {weight.name for weight in graph.initializer})
        if imagenet:
            for key, values in ("mean", (123.675, 116.28, 103.53)), ("gain", (1 / 58.395, 1 / 57.12, 1 / 57.375)):
                graph.initializer.append(numpy_helper.from_array(np.array(values, np.float32).reshape(1, 3, 1, 1), key))
            graph.node.insert(0, helper.make_node("Mul", ["centred", "gain"], [picture]))
            graph.node.insert(0, helper.make_node("Sub", ["pixels", "mean"], ["centred"]))
            picture = "pixels"
        del graph.input[:], graph.value_info[:]
        shape: list[int | str] = [1, 3, "height", "width"] if size == "any" else [1, 3, size[1], size[0]]
        graph.input.append(helper.make_tensor_value_info(picture, onnx.TensorProto.FLOAT, shape))
        for output in graph.output:
            for axis in output.type.tensor_type.shape.dim:
                axis.Clear()
        onnx.save(model, path)

    return Made(name + ".onnx", write)


def write_sface(path: Path) -> None:
    if (real := MODELS / "face_recognition_sface_2021dec.onnx").exists():
        shutil.copyfile(real, path)
    else:
        run(lambda: [sys.executable, str(SHARED / "tools/sface-shaped.py"), str(path)])


def write_int8(path: Path) -> None:
    import onnxruntime
    from onnxruntime import quantization

    class Faces:
        feeds = ({"pixels": x} for x in np.fromfile(os.fspath(aligned), np.float32).reshape(-1, 1, 3, 112, 112))

        def get_next(self) -> dict[str, Array] | None:
            return next(self.feeds, None)

    onnxruntime.set_default_logger_severity(3)
    model = onnx.version_converter.convert_version(onnx.load(os.fspath(mobilefacenet)), 13)  # for a scale in each channel
    quantization.quant_pre_process(model, path, skip_symbolic_shape=True)
    quantization.quantize_static(
        onnx.load(path), path, Faces(), quantization.QuantFormat.QOperator, per_channel=True, reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )  # fmt: skip


detector = tidied("yunet", YUNET, "any")
mobilefacenet = tidied("mobilefacenet", MOBILEFACENET, (112, 112), imagenet=True)
mobilefacenet_int8 = Made("mobilefacenet-int8.onnx", write_int8)
minifasnet = tidied("minifasnet", MINIFASNET, (80, 80))
sface_source = Made("sface-source.onnx", write_sface)
arcface = Made("arcface.onnx", resnet.write)
sface = tidied("sface", sface_source, (112, 112))


def imported(name: str, *arguments: object) -> Made:
    return Made(f"{OURS}/{name}.model", lambda path: run(facerec("import", "--detector", YUNET, *arguments, "-o", path)))


door = imported("door", "--embedder", MOBILEFACENET, "--liveness", MINIFASNET)
# As features, since --embedder refuses a network with random weights.
sface_door = imported("sface", "--features", sface_source, "--layer", "fc1", "--scaling", "raw", "--liveness", MINIFASNET)
arcface_door = imported("arcface", "--features", arcface, "--layer", "embedding", "--scaling", "raw")


# Galleries

crowd = unit_vectors(100_000 - 10, 3)


def enrol_ours(folder: Path, more: Made | None = None) -> None:
    folder.mkdir()
    run(facerec("enroll", "-m", door, "-g", folder / "gallery.db", "--dir", members))
    if more:
        run(driver("crowd", model=door, gallery=folder / "gallery.db", input=more))


def our_gallery(name: str, more: Made | None) -> Callable[[], str]:
    folder = Made(f"{OURS}/{name}", lambda path: enrol_ours(path, more))
    return lambda: os.path.join(folder, "gallery.db")


def enrol_theirs(path: Path) -> None:
    run(peer("faces.enroll", True, runtime="opencv", detector=detector, embedder=mobilefacenet, side=320, input=members, gallery=path))


def add_crowd(path: Path) -> None:
    people, others = np.load(os.fspath(their_ten)), np.fromfile(os.fspath(crowd), np.float32).reshape(-1, 128)
    np.savez(path, names=[*people["names"], *map(str, range(len(others)))], templates=np.vstack([people["templates"], others]))


our_ten, our_crowd = our_gallery("ten", None), our_gallery("crowd", crowd)
their_ten, their_crowd = Made("ten.npz", enrol_theirs), Made("crowd.npz", add_crowd)


# Tables


@dataclass
class Table:
    """Rows of CSV, the label first."""

    name: str
    lines: list[str]

    def __post_init__(self) -> None:
        self.file = Made(self.name + ".csv", lambda path: path.write_text("\n".join(self.lines) + "\n"))
        self.values = floats(self.name, lambda: np.array([line.split(",")[1:] for line in self.lines]))

    def truth(self) -> list[list[str]]:
        return [line.split(",", 1)[:1] for line in self.lines]


def usps(part: str) -> Table:
    with gzip.open(DATA / f"usps/zip.{part}.gz", "rt") as file:
        return Table("usps-" + part, [line[0] + "," + line.strip().split(" ", 1)[1].replace(" ", ",") for line in file])


LETTERS = (DATA / "letter/letter-recognition.data").read_text().split()
usps_train, usps_test = usps("train"), usps("test")
letter_train, letter_test = Table("letter-train", LETTERS[:16000]), Table("letter-test", LETTERS[16000:])
one_letter, some_letters = Table("letter-1", LETTERS[16000:16001]), Table("letter-200", LETTERS[16000:16200])
million_letters = Table("letter-million", LETTERS[16000:] * 250)

"""The rows of the table. Those of a group share their peers, and are measured together."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import inputs
import numpy as np
import peer_faces
from inputs import OURS, Made, Scenes, Table
from workers import WORK, Answers, Command, Side, driver, facerec, peer, run

RUNTIMES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "opencv": "OpenCV"}
Judge = Callable[[Side], str]


@dataclass
class Row:
    name: str
    work: str
    ours: Side
    # The ratio is against the fastest of these.
    peers: list[Side]
    target: float | None = 2
    judge: Judge | None = None
    # The row's time is also given as a share of this side's.
    part_of: Side | None = None


def right(truth: Callable[[], Answers]) -> Judge:
    """Count the expected labels among each input's first answers."""

    def judge(side: Side) -> str:
        expected = truth()[: len(side.answers())]
        assert len(expected) == side.units, f"{side.name} gave {len(side.answers())} answers for {side.units} inputs"
        pairs = zip(expected, side.answers(), strict=True)
        found = sum(len(want) if want == got else (Counter(want) & Counter((got or [])[: len(want)])).total() for want, got in pairs)
        return f"{found / sum(map(len, expected)):.1%}"

    return judge


def least_cosine(reference: Side) -> Judge:
    def judge(side: Side) -> str:
        a, b = np.array(side.answers(), float), np.array(reference.answers(), float)
        return f"{np.min(np.sum(a * b, 1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)):.4f}"

    return judge


def process(command: Command, units: int = 1, name: str = "facerec", threads: int = 1, **settings: object) -> Side:
    return Side(name, driver("process", command=command, **settings), units, threads)


def library(kind: str, units: int, **settings: object) -> Side:
    return Side("facerec", driver(kind, **settings), units)


def products() -> Iterator[list[Row]]:
    def product(size: int, count: int) -> list[Row]:
        pairs = inputs.floats(f"matrices-{size}", lambda: np.random.default_rng(1).normal(size=(count, 2, size, size)))
        theirs = Side("OpenBLAS", peer("arrays.sgemm", input=pairs, size=size), count)
        ours = library("sgemm", count, input=pairs, size=size)
        return [Row(f"sgemm-{size}", f"A product of {size}x{size} matrices", ours, [theirs], 0.8, least_cosine(theirs))]

    yield from (product(256, 32), product(1024, 2))


def network(name: str, work: str, role: str, model: Made, onnx: Made, pictures: Made, size: tuple[int, int], target: float) -> list[Row]:
    shared = {"role": role, "input": pictures, "width": size[0], "height": size[1]}

    def theirs(runtime: str, file: Made, suffix: str = "") -> Side:
        return Side(RUNTIMES[runtime] + suffix, peer("arrays.network", False, runtime=runtime, model=file, **shared), 16)

    ours, peers = library("network", 16, model=model, **shared), [theirs(runtime, onnx) for runtime in RUNTIMES]
    rows = [Row(name, work, ours, peers, target, least_cosine(peers[0]))]
    if name == "mobilefacenet":
        rounded = theirs("onnxruntime", inputs.mobilefacenet_int8, ", int8")
        rows.append(Row(name + "-int8", "The same, against 8-bit activations", ours, [rounded], 1, rows[0].judge))
    return rows


def networks() -> Iterator[list[Row]]:
    yield network("mobilefacenet", "MobileFaceNet", "embedder", inputs.door, inputs.mobilefacenet, inputs.aligned, (112, 112), 2)
    yield network("sface", "SFace's graph", "embedder", inputs.sface_door, inputs.sface, inputs.aligned, (112, 112), 2)
    yield network(
        "arcface", "An ArcFace ResNet-18's graph", "embedder", inputs.arcface_door, inputs.arcface, inputs.aligned, (112, 112), 0.8
    )
    for size in (320, 256), (640, 480):
        name = f"yunet-{size[0]}"
        onnx, pictures = inputs.tidied(name, inputs.YUNET, size), inputs.planes(name, size, 16)
        yield network(name, f"YuNet at {size[0]}x{size[1]}", "detector", inputs.door, onnx, pictures, size, 1.5)
    crops = inputs.planes("surroundings", (80, 80), 16, peer_faces.surroundings)
    yield network("minifasnet", "MiniFASNetV2", "liveness", inputs.door, inputs.minifasnet, crops, (80, 80), 0.8)


def pipeline(runtime: str, scenes: Scenes, whole_process: bool = False, **changes: object) -> Side:
    settings = {"detector": inputs.detector, "embedder": inputs.mobilefacenet, "gallery": inputs.their_ten}
    command = peer("faces.identify", whole_process, runtime=runtime, **settings | {"side": scenes.side, "input": scenes.folder} | changes)
    name = RUNTIMES[runtime] + (" tutorial" if changes.get("side") == 0 else "")
    return process(command, name=name) if whole_process else Side(name, command, scenes.count)


def identify(*arguments: object, gallery: object = inputs.our_ten) -> Command:
    return facerec("identify", "-m", inputs.door, "-g", gallery, *arguments)


def pictures(name: str, work: str, scenes: Scenes) -> list[Row]:
    n, judge, serve = scenes.count, right(lambda: scenes.truth), facerec("serve", "-m", inputs.door, "-g", inputs.our_ten)
    sides = {
        "files": process(identify(scenes.folder), n),
        "stdin": process(identify(), n, input=scenes.stream),
        "http": library("http", n, command=serve, input=scenes.folder),
        "library": library("identify", n, model=inputs.door, gallery=inputs.our_ten, input=scenes.folder),
    }
    peers = [pipeline("onnxruntime", scenes), pipeline("opencv", scenes)]
    rows = [Row(f"{name}/{interface}", f"`identify`, {work}", side, peers, 2, judge) for interface, side in sides.items()]
    if scenes is inputs.vga:
        rows.insert(0, Row(f"{name}/tutorial", f"`identify`, {work}", sides["files"], [pipeline("opencv", scenes, side=0)], 2.5, judge))
    theirs = Side("OpenCV", peer("faces.decode", input=scenes.folder), n)
    return [
        *rows,
        Row(f"{name}/decode", "Decoding alone", library("decode", n, input=scenes.folder), [theirs], None, None, sides["library"]),
    ]


def frames() -> Iterator[list[Row]]:
    def raw(name: str, work: str, command: Command, judged: bool = True, **changes: object) -> list[Row]:
        vga = inputs.vga if changes.keys() - {"side"} else inputs.long_vga
        peers = [pipeline(runtime, vga, False, input=vga.raw, **{"side": 320} | changes) for runtime in ("onnxruntime", "openvino")]
        return [Row(name, work, process(command, vga.count, input=vga.raw), peers, 2, right(lambda: vga.truth) if judged else None)]

    yield raw("raw/ten", "`identify`, raw 640x480 frames", identify())
    yield raw("raw/equal", "The same, the peer detecting at facerec's size", identify(), side=inputs.vga.side)
    yield raw("raw/crowd", "Raw frames, 100,000 people", identify(gallery=inputs.our_crowd), gallery=inputs.their_crowd)
    yield raw("raw/liveness", "The same, ten people, with liveness", identify("--liveness"), liveness=inputs.minifasnet)
    yield raw(
        "raw/sface", "`embed` with SFace's graph, raw frames", facerec("embed", "-m", inputs.sface_door), False, embedder=inputs.sface
    )


def photos() -> Iterator[list[Row]]:
    photo = inputs.photo

    def once(name: str, work: str, command: Command, judged: bool = True, **changes: object) -> list[Row]:
        theirs = pipeline("opencv", photo, True, side=0, **changes)
        return [Row(name, work, process(command), [theirs], 8, right(lambda: photo.truth) if judged else None)]

    yield once("photo/ten", "One photo, whole process", identify(photo.folder))
    yield once("photo/crowd", "The same, 100,000 people", identify(photo.folder, gallery=inputs.our_crowd), gallery=inputs.their_crowd)
    yield once(
        "photo/sface", "`embed` with SFace's graph", facerec("embed", "-m", inputs.sface_door, photo.folder), False, embedder=inputs.sface
    )

    gallery, n = WORK / "enrolled.db", len(inputs.MEMBERS)
    ours = process(facerec("enroll", "-m", inputs.door, "-g", gallery, "--dir", inputs.members), n, fresh=[gallery, f"{gallery}.key"])
    job = {"detector": inputs.detector, "embedder": inputs.mobilefacenet, "input": inputs.members, "gallery": f"{gallery}.npz"}
    theirs = Side("ONNX Runtime", peer("faces.enroll", False, runtime="onnxruntime", side=299, **job), n)
    yield [Row("enroll", "`enroll --dir`, 896x592 JPEG", ours, [theirs])]


def searches() -> Iterator[list[Row]]:
    for name, people, count in ("ten", 10, 5000), ("crowd", 100_000, 100):
        job = {"input": inputs.unit_vectors(people, 1), "queries": inputs.unit_vectors(count, 2), "size": 128}
        theirs = Side("faiss", peer("arrays.search", False, **job), count)
        yield [
            Row(
                f"search/{name}", f"One face against {people:,} people", library("search", count, **job), [theirs], 2, right(theirs.answers)
            )
        ]


def trained(name: str, data: Made, *method: str) -> Made:
    return Made(f"{OURS}/{name}.model", lambda path: run(facerec("train", data, *method, "-o", path)))


def classify(model: Made, *arguments: object) -> Command:
    return facerec("classify", "--closed-set", "-m", model, *arguments)


class Folders:
    """A set of pictures, of which each class gives some to train on and some to test."""

    def __init__(self, name: str, preset: str, train: slice, test: slice) -> None:
        tests = inputs.split(name, test)
        self.train, self.test = inputs.copied(f"{name}-train", inputs.split(name, train)), inputs.copied(f"{name}-test", tests)
        self.model, self.count = trained(name, self.train, "--preset", preset), len(tests)
        self.judge = right(lambda: [[path.parent.name] for path in tests])
        stream = Made(f"{name}.stream", lambda path: path.write_bytes(b"".join(test.read_bytes() for test in tests)))
        self.sides = {
            "files": process(classify(self.model, self.test), self.count),
            "stdin": process(classify(self.model), self.count, input=stream),
            "library": library("classify", self.count, model=self.model, input=self.test),
        }


orl = Folders("orl", "face", slice(5), slice(5, 10))
kth = Folders("kth-tips", "texture", slice(0, 80, 10), slice(5, 80, 20))


def classic() -> Iterator[list[Row]]:
    lbph = Side("OpenCV LBPH", peer("faces.lbph", train=orl.train, input=orl.test), orl.count)
    yield [Row(f"orl/{interface}", "`classify`, an ORL face", side, [lbph], 2, orl.judge) for interface, side in orl.sides.items()]

    def setting(pattern: str) -> str:
        """Return a setting of the preset's first stage, so that the peer follows it."""
        found = re.search(pattern, run(facerec("inspect", kth.model)))
        assert found, f"the texture preset has no {pattern}"
        return found[1]

    job = {"radii": lambda: [int(r) for r in setting(r"lbp:([\d:]*\d)").split(":")], "points": lambda: int(setting(r"points=(\d+)"))}
    theirs = Side("scikit-image", peer("textures.features", False, input=kth.test, **job), kth.count)
    yield [
        Row("texture/features", "Texture features, 200x200", library("features", kth.count, model=kth.model, input=kth.test), [theirs], 5)
    ]
    theirs = Side("scikit-image", peer("textures.classify", False, train=kth.train, input=kth.test, **job), kth.count)
    yield [Row(f"texture/{interface}", "`classify`, a texture", side, [theirs], 5, kth.judge) for interface, side in kth.sides.items()]


class Study:
    """One pipeline on one table. Timed training writes the models that prediction then uses."""

    def __init__(self, name: str, spec: str, train: Table, test: Table) -> None:
        self.name, self.spec, self.train, self.test = name, spec, train, test
        self.ours = trained(name, train.file, "--pipeline", spec)
        self.theirs = Made(name + ".pickle", lambda path: run(peer("learning.train", True, pipeline=spec, input=train.file, model=path)))
        (self.predicting,) = self.prediction("predict", f"Its {len(test.lines):,} test rows, whole process", test, 8)

    def prediction(self, name: str, work: str, table: Table, target: float) -> list[Row]:
        n = len(table.lines)
        theirs = process(peer("learning.predict", True, model=self.theirs, input=table.file), n, "scikit-learn")
        return [Row(f"{self.name}/{name}", work, process(classify(self.ours, table.file), n), [theirs], target, right(table.truth))]

    def training(self, target: float, whole_process: bool) -> list[Row]:
        ours = process(facerec("train", self.train.file, "--pipeline", self.spec, "-o", self.ours.place), fresh=[self.ours.place])
        command = peer("learning.train", whole_process, pipeline=self.spec, input=self.train.file, model=self.theirs.place)
        theirs = process(command, name="scikit-learn") if whole_process else Side("scikit-learn", command)

        def judge(side: Side) -> str:
            return right(self.test.truth)(self.predicting.ours if side is ours else self.predicting.peers[0])

        return [Row(f"{self.name}/train", f"Training `{self.spec}`", ours, [theirs], target, judge)]


USPS = inputs.usps_train, inputs.usps_test
LETTER = inputs.letter_train, inputs.letter_test
plain_letter = Study("letter-svm", "standardize,svm:c=10", *LETTER)


def tables() -> Iterator[list[Row]]:
    usps = Study("usps", "pca:128,pca:64,pca:32,stretch:512,svm:c=10", *USPS)
    for study in usps, Study("letter", "pca:15,pca:14,stretch:500,svm:c=10", *LETTER), plain_letter:
        yield from (study.training(3, True), [study.predicting])
    ours, theirs, some, million = plain_letter.ours, plain_letter.theirs, inputs.some_letters, inputs.million_letters
    yield plain_letter.prediction("one", "One row, whole process", inputs.one_letter, 8)
    singly = Side("scikit-learn", peer("learning.predict", model=theirs, input=some.file, singly=True), len(some.lines))
    calls = library("rows", len(some.lines), model=ours, input=some.values)
    yield [Row("letter-svm/library", "One row a call", calls, [singly], 8, right(some.truth))]
    sample = Side("scikit-learn", peer("learning.predict", model=theirs, input=plain_letter.test.file), len(plain_letter.test.lines))
    piped = process(classify(ours), len(million.lines), input=million.file)
    yield [Row("letter-svm/million", "A million rows on stdin; the peer gets 4,000", piped, [sample], 8, right(million.truth))]
    # scikit-learn is at its fastest with batches of 200.
    yield Study("usps-bp", "bp:256:epochs=50:batch=200", *USPS).training(2, False)
    yield Study("usps-rbm", "rbm:256:epochs=30:batch=200,bp:32:epochs=10:batch=200", *USPS).training(2, False)


def threads() -> Iterator[list[Row]]:
    many, rows = inputs.long_vga, Table("letter-100k", inputs.letter_test.lines * 25)
    textures = inputs.DATA / "kth-tips"
    batches: list[tuple[str, str, Command, int, object]] = [
        ("jpeg", "`identify`, 640x480 JPEG files", identify(many.folder), many.count, ""),
        ("raw", "`identify`, raw frames on stdin", identify(), many.count, many.raw),
        ("textures", "`classify`, textures", classify(kth.model, textures), len(list(textures.glob("*/*"))), ""),
        ("rows", "`classify`, 100,000 rows", classify(plain_letter.ours, rows.file), len(rows.lines), ""),
    ]
    for name, work, command, count, stdin in batches if len(os.sched_getaffinity(0)) > 1 else []:
        two, one = process(command, count, threads=2, input=stdin), process(command, count, "facerec, one thread", input=stdin)
        yield [Row(f"threads/{name}", f"Two threads: {work}", two, [one], 1.8, right(one.answers))]


def groups() -> list[list[Row]]:
    scenes = [
        pictures("jpeg", "640x480 JPEG", inputs.vga),
        pictures("thumbnail", "160x120 JPEG", inputs.thumbnails),
        pictures("12mp", "4000x3000 JPEG", inputs.large),
        pictures("group", "20 faces in 1920x1080", inputs.groups),
    ]
    return [*products(), *networks(), *frames(), *scenes, *photos(), *searches(), *classic(), *tables(), *threads()]

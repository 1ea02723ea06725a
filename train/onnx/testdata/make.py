"""Write cases.zip: a small graph for each operator and idiom, with ONNX Runtime's answers.

Usage: make.py   (needs numpy, onnx and onnxruntime)
NAME.onnx is a graph. NAME.f32 has its outputs end to end, for the picture of `picture` below.
refuse/NAME.onnx has no answers: the tests expect an error.
"""

import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from builder import Graph
from numpy.typing import NDArray
from onnx import TensorProto, helper

Case = tuple[str, onnx.ModelProto]
END = 2**63 - 1


def case(name: str, body: Callable[[Graph], str | list[str]], **settings: Any) -> Case:
    graph = Graph(**settings)
    result = body(graph)
    return name, graph.model(*([result] if isinstance(result, str) else result))


def single(name: str, op: str, opset: int = 17, **attributes: Any) -> Case:
    return case(name, lambda g: g.op(op, g.stem(), **attributes), opset=opset)


def convolutions() -> Iterator[Case]:
    def conv(name: str, outputs: int = 6, **attributes: Any) -> Case:
        return case("conv-" + name, lambda g: g.conv(g.stem(), 4, outputs, **attributes))

    yield conv("plain")
    yield conv("strided", strides=[2, 3], pads=[0, 1, 2, 0])
    yield conv("pointwise-strided", size=1, strides=[2, 2])
    yield conv("pointwise-padded", size=1, pads=[1, 1, 1, 1])
    yield conv("pointwise-grouped", size=1, group=2)
    yield conv("dilated", dilations=[2, 3], pads=[2, 2, 2, 2])
    yield conv("grouped", group=2)
    yield conv("wide", 35, size=5, strides=[3, 3])
    yield conv("depthwise", 4, group=4)
    yield conv("depthwise-strided", 4, group=4, strides=[2, 2], pads=[0, 0, 1, 1])
    yield conv("depthwise-dilated", 4, group=4, size=5, dilations=[2, 1], pads=[3, 2, 3, 1])
    yield conv("depthwise-multiplied", 8, group=4)
    for mode in "SAME_UPPER", "SAME_LOWER", "VALID":
        yield conv(mode.lower(), auto_pad=mode, strides=[2, 2])
    yield case("conv-oblong", lambda g: g.op("Conv", g.stem(), g.normal(5, 4, 1, 4)))
    yield case("conv-dead-channel", lambda g: g.op("Conv", "x", g.fixed(np.reshape([1, 2, 3, 1e-30, -1e-40, 0], (2, 3, 1, 1)))))
    yield case("conv-grey", lambda g: g.conv("x", 1, 3), shape=(1, 1, 6, 7))
    yield case("conv-after-norm", lambda g: g.conv(g.norm(g.op("Relu", g.stem()), 4), 4, 5, pads=[0] * 4))
    yield case("conv-padded-after-norm", lambda g: g.conv(g.norm(g.op("Relu", g.stem()), 4), 4, 5))
    yield case("conv-after-pad", lambda g: g.conv(g.op("Pad", g.stem(), g.ints(0, 0, 1, 0, 0, 0, 2, 1)), 4, 5))


def pools() -> Iterator[Case]:
    window: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2]}
    for op in "MaxPool", "AveragePool":
        yield single(op, op, **window)
        yield single(op + "-padded", op, pads=[1, 0, 2, 1], **window)
        yield single(op + "-ceil", op, ceil_mode=1, **window)
        yield single(op + "-ceil-beyond", op, 19, ceil_mode=1, kernel_shape=[2, 2], strides=[2, 2], pads=[1] * 4)
        yield single(op + "-same", op, auto_pad="SAME_UPPER", **window)
        yield single(op + "-dilated", op, 19, dilations=[2, 2], **window)
        yield single("Global" + op, "Global" + op)
    yield single("AveragePool-counting", "AveragePool", count_include_pad=1, pads=[1] * 4, **window)
    yield single("AveragePool-counting-ceil", "AveragePool", 19, count_include_pad=1, ceil_mode=1, pads=[1] * 4, **window)
    for op in "ReduceMean", "ReduceMax", "ReduceL2", "ReduceSumSquare":
        yield single(op, op, axes=[2, -1], keepdims=0)
        yield single(op + "-channels", op, axes=[1])
    yield single("ReduceMean-all", "ReduceMean")
    yield case("ReduceSum", lambda g: g.op("ReduceSum", g.stem(), g.ints(1, 3)))


def resizes() -> Iterator[Case]:
    def resize(name: str, y: float, x: float, **attributes: Any) -> Case:
        return case(name, lambda g: g.op("Resize", g.stem(2), "", g.fixed([1, 1, y, x]), **attributes))

    for places in "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel":
        for mode in "nearest", "linear":
            yield resize(f"Resize-{mode}-{places}", 2, 0.75, mode=mode, coordinate_transformation_mode=places)
    for rounding in "floor", "ceil", "round_prefer_ceil":
        yield resize("Resize-" + rounding, 2, 0.5, nearest_mode=rounding)
    yield case("Resize-sizes", lambda g: g.op("Resize", g.stem(2), "", "", g.ints(1, 2, 7, 11), mode="linear"))
    yield case("Resize-10", lambda g: g.op("Resize", g.stem(2), g.fixed([1, 1, 2, 2])), opset=10)
    yield single("Upsample", "Upsample", 7, scales=[1.0, 1.0, 2.0, 2.0])


def elementwise() -> Iterator[Case]:
    for op in ["Relu", "LeakyRelu", "HardSigmoid", "HardSwish", "Sigmoid", "Tanh", "Exp", "Erf", "Abs", "Softplus", "Elu", "Selu", "Neg", "Identity", "Dropout"]:
        yield single(op, op)
    for op in "Sqrt", "Log", "Reciprocal", "Floor", "Ceil":
        yield case(op, lambda g, op=op: g.op(op, g.op("Exp", g.stem())))  # type: ignore[misc]
    yield single("Mish", "Mish", 18)
    yield single("Gelu", "Gelu", 20)
    yield single("Gelu-tanh", "Gelu", 20, approximate="tanh")
    yield single("Clip-6", "Clip", 7, min=-0.2, max=0.4)
    yield case("Clip-above", lambda g: g.op("Clip", g.stem(), "", g.fixed(0.3)))
    yield case("Clip-after-relu", lambda g: g.op("Clip", g.op("Relu", g.stem()), g.fixed(-1), g.fixed(0.3)))
    yield case("PRelu", lambda g: g.op("PRelu", g.stem(), g.normal(4, 1, 1, deviation=2)))
    yield case("PRelu-everywhere", lambda g: g.op("PRelu", g.stem(), g.normal(4, 9, 8)))
    yield case("Pow", lambda g: g.op("Pow", g.op("Pow", g.stem(), g.fixed(2)), g.fixed(0.7)))

    def arithmetic(op: str) -> Iterator[Case]:
        def operands(g: Graph) -> list[str]:
            x = g.op("Exp", g.stem(2))
            others = [g.fixed(1.2), g.positive(2, 1, 1), g.positive(8), g.positive(1, 2, 9, 8), g.op("Sigmoid", x)]
            others += [g.op("GlobalAveragePool", x), g.op("ReduceMean", x, axes=[1])]
            return [g.op(op, *pair) for other in others for pair in ((x, other), (other, x))]

        yield case(op, operands)

    for op in "Add", "Sub", "Mul", "Div", "Max", "Min":
        yield from arithmetic(op)
    yield case("Sum", lambda g: g.op("Relu", g.op("Sum", g.stem(), g.stem(), g.stem())))
    yield case("Add-itself", lambda g: g.op("Add", x := g.stem(), x))
    yield case("Add-then-scale", lambda g: g.norm(g.op("Add", g.conv(x := g.stem(), 4, 4), x), 4))
    yield case("Add-then-shift", lambda g: g.op("Add", g.op("Add", g.conv(x := g.stem(), 4, 4), x), g.normal(4, 1, 1)))
    yield case("Add-depthwise", lambda g: g.op("Relu", g.op("Add", g.conv(x := g.stem(), 4, 4, group=4), x)))
    yield case("output-also-read", lambda g: [x := g.stem(), g.op("Relu", x)])
    yield case("input-scaled-alone", lambda g: g.scaled())
    yield case("input-read-twice", lambda g: g.op("Add", g.scaled(), "x"))
    yield single("LRN", "LRN", size=3, alpha=0.5, beta=0.6, bias=1.5)
    yield single("LpNormalization", "LpNormalization", axis=1)
    yield case("InstanceNormalization", lambda g: g.op("InstanceNormalization", g.stem(), g.normal(4), g.normal(4)))
    yield case("GroupNormalization", lambda g: g.op("GroupNormalization", g.stem(), g.normal(4), g.normal(4), num_groups=2), opset=21)
    yield case("LayerNormalization", lambda g: g.op("LayerNormalization", g.stem(), g.normal(8), g.normal(8)))
    for op in "Softmax", "LogSoftmax":
        yield single(op + "-channels", op, axis=1)
        yield single(op + "-last", op)
        yield single(op + "-11", op, 11, axis=2)


def shapes() -> Iterator[Case]:
    def split(g: Graph) -> list[str]:
        g.nodes.append(helper.make_node("Split", [g.stem(5), g.ints(2, 3)], ["a", "b"], axis=1))
        g.nodes.append(helper.make_node("Split", ["a"], ["c", "d"], axis=3))
        return [g.op("Relu", "b"), "c", "d"]

    def shuffle(g: Graph) -> str:
        x = g.op("Transpose", g.op("Reshape", g.stem(6), g.ints(0, 2, 3, 9, 8)), perm=[0, 2, 1, 3, 4])
        return g.conv(g.op("Reshape", x, g.ints(1, -1, 9, 8)), 6, 2)

    def expand(g: Graph) -> str:
        x = g.stem()
        shape = g.op("Shape", x)
        ones = g.op("ConstantOfShape", g.op("Shape", shape), value=helper.make_tensor("", TensorProto.INT64, [1], [1]))
        wanted = g.op("Where", g.op("Equal", shape, g.op("Neg", ones)), ones, shape)
        return g.op("Div", x, g.op("Expand", g.op("ReduceL2", x, axes=[1]), wanted))

    def typed(g: Graph) -> str:
        x = g.stem()
        for kind in TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT8:
            values = [1, -2, 3, 4] if kind in (TensorProto.INT32, TensorProto.INT8) else [0.5, -2, 3e-6, 1.25]
            listed = g.op("Constant", value=helper.make_tensor("", kind, [4, 1, 1], values))
            x = g.op("Add", x, g.op("Cast", listed, to=TensorProto.FLOAT))
        half = g.op("Cast", g.fixed(g.random.normal(size=(2, 4, 3, 3)), np.float16), to=TensorProto.FLOAT)
        x = g.op("Mul", g.op("Conv", x, half), g.op("Constant", value_float=0.5))
        return g.op("Reshape", x, g.op("Constant", value_ints=[1, -1]))

    def torch_lrn(g: Graph) -> str:
        x = g.stem()
        squares = g.op("Pad", g.op("Unsqueeze", g.op("Mul", x, x), g.ints(1)), g.ints(0, 0, 1, 0, 0, 0, 0, 1, 0, 0))
        mean = g.op("AveragePool", squares, kernel_shape=[3, 1, 1])
        branches = {}
        for name, op, inputs in ("then_branch", "Squeeze", [mean, g.ints(1)]), ("else_branch", "Identity", [mean]):
            result = helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            branches[name] = helper.make_graph([helper.make_node(op, inputs, [name])], name, [], [result])
        mean = g.op("If", g.op("Equal", g.op("Gather", g.op("Shape", mean), g.ints(1)), g.ints(1)), **branches)
        return g.conv(g.op("Div", x, g.op("Pow", g.op("Add", mean, g.fixed(1)), g.fixed(0.75))), 4, 2)

    def pad(mode: str) -> Case:
        return case("Pad-" + mode, lambda g: g.op("Pad", g.stem(), g.ints(0, 0, 2, 1, 0, 0, 1, 3), mode=mode))

    yield from (case(f.__name__, f) for f in (split, shuffle, expand, typed, torch_lrn))
    yield from (pad(mode) for mode in ("constant", "edge", "reflect"))
    yield case("Pad-channels", lambda g: g.op("Pad", g.stem(), g.ints(0, 1, -1, 0, 0, 2, 0, -2), g.fixed(3)))
    yield single("Pad-2", "Pad", 9, pads=[0, 0, 1, 1, 0, 0, 1, 1], value=-1.0)
    yield single("Transpose", "Transpose")
    yield single("Transpose-last", "Transpose", perm=[0, 2, 3, 1])
    yield single("Flatten", "Flatten", axis=2)
    yield single("Slice-1", "Slice", 9, starts=[1, -3], ends=[3, 1000], axes=[1, 3])
    yield case("Slice", lambda g: g.op("Slice", g.stem(), g.ints(-1, 1), g.ints(-END, END), g.ints(1, 2), g.ints(-1, 3)))
    yield case("Gather", lambda g: g.conv(g.op("Gather", "x", g.ints(2, 1, -3), axis=1), 3, 2))
    yield case("GatherND", lambda g: g.op("GatherND", g.op("Transpose", "x", perm=[1, 0, 2, 3]), g.fixed([[2], [1], [0]], np.int64)))
    yield case("Gather-one", lambda g: g.op("Gather", g.stem(), g.fixed(2, np.int64), axis=2))
    yield case("Squeeze", lambda g: g.op("Unsqueeze", g.op("Squeeze", g.stem()), g.ints(1, -1)))
    yield case("Concat", lambda g: [g.op("Concat", g.stem(), g.stem(), g.normal(1, 4, 9, 8), axis=a) for a in (1, 2, -1)])
    yield case("Gemm", lambda g: g.op("Gemm", g.op("Flatten", g.stem(1)), g.normal(72, 5), g.normal(1), alpha=0.5, beta=2.0))
    yield case("MatMul-rows", lambda g: g.op("MatMul", g.stem(), g.normal(8, 3)))
    yield case("MatMul-pixels", lambda g: g.op("MatMul", g.op("Transpose", g.stem(), perm=[0, 2, 3, 1]), g.normal(4, 3)))


def networks() -> Iterator[Case]:
    def lenet(g: Graph) -> str:
        x = g.op("Tanh", g.conv(g.op("Div", "x", g.fixed(255)), 1, 4, 5, pads=[0] * 4))
        x = g.op("AveragePool", g.op("Pad", x, g.ints(*[0] * 8)), kernel_shape=[2, 2], strides=[2, 2])
        batch = g.op("Unsqueeze", g.op("Gather", g.op("Shape", x), g.fixed(0, np.int64)), g.ints(0))  # x.view(x.size(0), -1)
        x = g.op("Reshape", x, g.op("Concat", batch, g.ints(-1), axis=0))
        return g.op("LogSoftmax", g.dense(g.op("Relu", g.dense(x, 100, 12)), 12, 10), axis=1)

    def alexnet(g: Graph) -> str:
        x = g.op("LRN", g.op("Relu", g.conv(g.scaled(), 3, 6, 7, strides=[4, 4])), size=5, alpha=0.1)
        x = g.op("Relu", g.conv(g.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[0, 0, 1, 1]), 6, 8, group=2))
        x = g.op("Dropout", g.op("Relu", g.dense(g.op("Reshape", x, g.ints(1, 128)), 128, 9)), ratio=0.5)
        return g.op("Softmax", g.dense(x, 9, 5))

    def arcface(g: Graph) -> str:
        x = g.op("PRelu", g.norm(g.conv(g.scaled(), 3, 8), 8), g.normal(8, 1, 1))
        for stride in 2, 1:
            y = g.op("PRelu", g.norm(g.conv(g.norm(x, 8), 8, 8), 8), g.normal(8, 1, 1))
            y = g.norm(g.conv(y, 8, 8, strides=[stride] * 2), 8)
            x = g.op("Add", y, g.norm(g.conv(x, 8, 8, 1, strides=[2, 2]), 8) if stride == 2 else x)
        return g.norm(g.dense(g.op("Flatten", g.norm(x, 8)), 160, 32), 32)

    def sface(g: Graph) -> str:
        x, n = g.scaled(), 3
        for outputs, size, group in (8, 3, 1), (8, 3, 8), (64, 1, 1), (64, 3, 64), (64, 1, 1):
            x = g.conv(x, n, outputs, size, group, strides=[1 if size == 1 else 2] * 2)
            x, n = g.op("PRelu", g.norm(x, outputs), g.normal(outputs, 1, 1, deviation=0.2)), outputs
        return g.norm(g.dense(g.op("Flatten", g.op("Dropout", g.norm(x, n), ratio=0.4)), 256, 24), 24)

    def mobilenet(g: Graph) -> str:
        x = g.op("Clip", g.conv(g.scaled(), 3, 16, strides=[2, 2]), g.fixed(0), g.fixed(1))
        y = g.op("PRelu", g.conv(x, 16, 40, 1), g.normal(40, 1, 1))
        y = g.op("Relu", g.conv(y, 40, 40, group=40))
        gate = g.op("HardSigmoid", g.conv(g.op("GlobalAveragePool", y), 40, 40, 1))
        x = g.op("Add", x, g.conv(g.op("Mul", gate, y), 40, 16, 1))
        return g.op("Flatten", g.conv(x, 16, 16, 5, group=16, pads=[0] * 4))

    def keras(g: Graph) -> str:
        x = g.op("Transpose", g.op("Mul", "x", g.fixed([0.01, 0.02, 0.005])), perm=[0, 3, 1, 2])
        x = g.op("Transpose", g.conv(x, 3, 4, strides=[2, 2], auto_pad="SAME_UPPER"), perm=[0, 2, 3, 1])
        x = g.op("Relu", g.op("Add", x, g.normal(4)))
        shape = g.op("Cast", g.op("Shape", x), to=TensorProto.INT32)
        rest = g.op("ReduceProd", g.op("Slice", shape, g.ints(1), g.ints(END)))
        shape = g.op("Concat", g.op("Slice", shape, g.ints(0), g.ints(1)), rest, axis=0)
        x = g.op("Reshape", x, g.op("Cast", shape, to=TensorProto.INT64))
        return g.op("Softmax", g.op("Add", g.op("MatMul", x, g.normal(80, 6, deviation=0.1)), g.normal(6)))

    def pyramid(g: Graph) -> list[str]:
        fine = g.op("Relu", g.conv(g.scaled(), 3, 4, strides=[2, 2]))
        coarse = g.conv(g.op("MaxPool", fine, kernel_shape=[2, 2], strides=[2, 2]), 4, 4, group=4)
        larger = g.op("Resize", coarse, "", g.fixed([1, 1, 2, 2]), coordinate_transformation_mode="asymmetric", nearest_mode="floor")
        heads = [g.op("Transpose", g.conv(x, 4, 2), perm=[0, 2, 3, 1]) for x in (g.op("Add", fine, larger), coarse)]
        return [g.op("Sigmoid", g.op("Reshape", head, g.ints(1, -1, 2))) for head in heads]

    yield case("lenet", lenet, shape=("batch", 1, 14, 14))
    yield case("alexnet", alexnet, shape=(1, 3, 32, 32), opset=8)
    yield case("arcface", arcface, shape=("N", 3, 9, 8))
    yield case("mobilenet", mobilenet, shape=(1, 3, 10, 10))
    yield case("sface", sface, shape=(1, 3, 16, 16), opset=8)
    yield case("keras", keras, shape=("unk__1", 9, 8, 3))
    yield case("pyramid", pyramid, shape=(1, 3, "h", "w"))
    yield case("fixed-batch", lambda g: g.dense(g.op("Reshape", g.stem(1), g.ints(4, 72)), 72, 3), shape=(4, 3, 9, 8))


def refusals() -> Iterator[Case]:
    yield case("operators", lambda g: g.op("Cos", g.op("ConvTranspose", g.stem(), g.normal(4, 2, 2, 2))))
    yield single("domain", "Relu", domain="com.example")
    yield case("cubic", lambda g: g.op("Resize", "x", "", g.fixed([1, 1, 2, 2]), mode="cubic"))
    yield case("attention", lambda g: g.op("MatMul", "x", g.op("Transpose", "x", perm=[0, 1, 3, 2])))
    yield case("table", lambda g: g.dense("x", 4, 2), shape=(1, 4))
    yield case("channels", lambda g: g.conv("x", 5, 2))
    yield case("stride", lambda g: g.conv("x", 3, 2, strides=[0, 0]))
    yield case("missing", lambda g: g.op("Add", "x", "nowhere"))
    yield case("cycle", lambda g: g.op("Add", "x", "t0"))
    yield case("no-inputs", lambda g: g.op("Add", "x", g.op("Relu")))
    yield case("nan", lambda g: g.op("Conv", "x", g.fixed(np.full((1, 3, 1, 1), np.nan))))
    yield case("infinite", lambda g: g.op("Div", g.stem(), g.fixed(0)))
    yield case("constant-bomb", lambda g: g.op("Add", "x", g.op("ConstantOfShape", g.ints(2**14, 2**14))))
    yield case("memory-bomb", lambda g: g.op("Resize", "x", "", g.fixed([1, 1, 1000, 1000])))
    yield case("work-bomb", lambda g: g.op("MaxPool", "x", kernel_shape=[1000, 1000]), shape=(1, 3, 2000, 2000))
    yield case("endless", lambda g: g.op("Sum", *["x"] * 40_000))
    yield case("huge-input", lambda g: g.stem(), shape=(1, 3, 2**40, 2**40))


def picture(shape: list[int | str]) -> NDArray[np.float32]:
    """Planes whose value at index i is (i*i + 37*i) mod 251. Open sides are 12 high and 16 wide."""
    n, *sides = [size if isinstance(size, int) else default for size, default in zip(shape, (1, 3, 12, 16), strict=True)]
    last = sides[2] == 3
    index = np.arange(np.prod(sides))
    planes = ((index * index + 37 * index) % 251).astype(np.float32).reshape(np.roll(sides, 1) if last else sides)
    return np.stack([planes.transpose(1, 2, 0) if last else planes] * n)


def main() -> None:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    with zipfile.ZipFile(Path(__file__).with_name("cases.zip"), "w") as archive:

        def add(name: str, data: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)

        for group in convolutions, pools, resizes, elementwise, shapes, networks:
            for name, model in group():
                session = onnxruntime.InferenceSession(model.SerializeToString(), options)
                batch = picture(session.get_inputs()[0].shape)
                answers = [a.ravel()[: a.size // len(batch)] for a in session.run(None, {"x": batch})]
                add(name + ".onnx", model.SerializeToString())
                add(name + ".f32", np.concatenate(answers).astype("<f4").tobytes())
        for name, model in refusals():
            add(f"refuse/{name}.onnx", model.SerializeToString())
        model = dict(networks())["arcface"]
        data = b""
        for weight in model.graph.initializer:
            onnx.external_data_helper.set_external_data(weight, "arcface.data", len(data), len(weight.raw_data))
            data += weight.raw_data
            weight.ClearField("raw_data")
        add("external/arcface.onnx", model.SerializeToString())
        add("external/arcface.data", data)


if __name__ == "__main__":
    main()

"""A short way to write ONNX graphs with seeded weights, for make.py."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """The input is named "x". Each method adds nodes or weights, and returns the result's name."""

    def __init__(self, shape: Sequence[int | str] = (1, 3, 9, 8), opset: int = 17) -> None:
        self.shape, self.opset = shape, opset
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(1)

    def fixed(self, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(value, dtype), f"w{len(self.weights)}"))
        return str(self.weights[-1].name)

    def ints(self, *values: int) -> str:
        return self.fixed(values, np.int64)

    def normal(self, *shape: int, deviation: float = 0.5) -> str:
        return self.fixed(self.random.normal(0, deviation, shape))

    def positive(self, *shape: int) -> str:
        return self.fixed(self.random.uniform(0.5, 1.5, shape))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def scaled(self) -> str:
        """The input, from -1 to 1."""
        return self.op("Mul", self.op("Sub", "x", self.fixed(127.5)), self.fixed(1 / 128))

    def conv(self, x: str, inputs: int, outputs: int, size: int = 3, group: int = 1, **attributes: Any) -> str:
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [size // 2] * 4)
        kernel = self.normal(outputs, inputs // group, size, size, deviation=(group / inputs) ** 0.5 / size)
        return self.op("Conv", x, kernel, self.normal(outputs), group=group, **attributes)

    def stem(self, channels: int = 4) -> str:
        return self.conv(self.scaled(), 3, channels, 1)

    def norm(self, x: str, n: int) -> str:
        return self.op("BatchNormalization", x, self.positive(n), self.normal(n), self.normal(n), self.positive(n))

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        return self.op("Gemm", x, self.normal(outputs, inputs, deviation=inputs**-0.5), self.normal(outputs), transB=1)

    def model(self, *outputs: str) -> onnx.ModelProto:
        inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, self.shape)]
        if self.opset < 9:  # old files list their weights as inputs
            inputs += [helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in self.weights]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "case", inputs, results, self.weights)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", self.opset)])

"""An ArcFace-style ResNet-18 with random weights, as PyTorch exports one: mostly full 3x3 convolutions."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from peer_arrays import Array


def write(path: Path) -> None:
    random, nodes, weights = np.random.default_rng(1), list[onnx.NodeProto](), list[onnx.TensorProto]()

    def node(kind: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else f"w{len(nodes)}.{i}" for i, x in enumerate(inputs)]
        for name, x in zip(names, inputs, strict=True):
            if not isinstance(x, str):
                weights.append(numpy_helper.from_array(x.astype(np.float32), name))
        nodes.append(helper.make_node(kind, names, [f"t{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def conv(x: str, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> str:
        kernel = random.normal(0, inputs**-0.5 / size, (outputs, inputs, size, size))
        settings: dict[str, Any] = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return node("Conv", x, kernel, random.normal(0, 0.1, outputs), **settings)

    def norm(x: str, n: int) -> str:
        return node("BatchNormalization", x, random.uniform(0.5, 1, n), random.normal(0, 0.1, n), np.zeros(n), np.ones(n))

    def prelu(x: str, n: int) -> str:
        return node("PRelu", x, random.uniform(0, 0.5, (n, 1, 1)))

    x, width = prelu(conv(node("Mul", node("Sub", "pixels", np.array(127.5)), np.array(1 / 127.5)), 3, 64), 64), 64
    for n in 64, 128, 256, 512:
        for stride in 2, 1:
            branch = conv(prelu(conv(norm(x, width), width, n), n), n, n, stride=stride)
            x, width = node("Add", branch, conv(x, width, n, 1, 2) if stride == 2 else x), n
    x = node("Gemm", node("Flatten", norm(x, width)), random.normal(0, 0.005, (512, width * 49)), np.zeros(512), transB=1)
    picture = helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, [1, 3, 112, 112])
    graph = helper.make_graph(nodes, "resnet", [picture], [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, 512])], weights)
    graph.node[-1].output[0] = graph.output[0].name = "embedding"
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)

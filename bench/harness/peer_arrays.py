"""Peers that take arrays: the network runtimes, OpenBLAS and faiss. All run on one thread."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Round = Callable[[], Sequence[Any]]
Network = Callable[[Array], Sequence[Array]]


def load(runtime: str, path: str) -> Network:
    """Return a function from a float32 NCHW picture to the network's outputs, in the order of its graph."""
    if runtime == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        name = session.get_inputs()[0].name
        return lambda x: list(session.run(None, {name: x}))
    if runtime == "openvino":
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or it reports its use over the network
        import openvino

        settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
        request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda x: list(request.infer(x, share_inputs=True).to_tuple())
    import cv2

    net = cv2.dnn.readNetFromONNX(path)
    names = net.getUnconnectedOutLayersNames()

    def forward(x: Array) -> Sequence[Array]:
        net.setInput(x)
        return list(net.forward(names))

    return forward


def softmax(x: Array) -> Array:
    powers: Array = np.exp(x - x.max())
    powers /= powers.sum()
    return powers


def network(runtime: str, model: str, role: str, input: str, width: int, height: int) -> Round:
    run, pictures = load(runtime, model), np.fromfile(input, np.float32).reshape(-1, 1, 3, height, width)
    if role != "embedder":
        pictures = np.ascontiguousarray(pictures[:, :, ::-1])
    if role == "liveness":
        return lambda: [softmax(run(x)[0][0]) for x in pictures]
    return lambda: [np.concatenate(run(x), axis=None) for x in pictures]


def sgemm(input: str, size: int) -> Round:
    pairs, product = np.fromfile(input, np.float32).reshape(-1, 2, size, size), np.empty((size, size), np.float32)
    return lambda: [np.matmul(a, b, out=product)[0].copy() for a, b in pairs]


def search(input: str, queries: str, size: int) -> Round:
    import faiss

    index = faiss.IndexFlatIP(size)
    index.add(np.fromfile(input, np.float32).reshape(-1, size))
    rows = np.fromfile(queries, np.float32).reshape(-1, 1, size)
    return lambda: [index.search(query, 2)[1][0] for query in rows]

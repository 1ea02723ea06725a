"""scikit-learn, built from the same pipeline strings as facerec's models."""

import os
import pickle
import warnings
from typing import Any

import numpy as np
from peer_arrays import Array, Round


def stretch(x: Array, weights: Array) -> Array:
    stretched: Array = x @ weights
    return np.maximum(stretched, 0, out=stretched)


def estimators(pipeline: str, width: int) -> list[Any]:
    from sklearn import decomposition, neural_network, preprocessing, svm

    steps = []
    for step in pipeline.split(","):
        kind, *arguments = step.split(":")
        size = next((int(a) for a in arguments if a.isdigit()), width)
        named = {key: int(value) for key, value in (a.split("=") for a in arguments if "=" in a)}
        if kind == "standardize":
            steps.append(preprocessing.StandardScaler())
        elif kind == "pca":
            steps.append(decomposition.PCA(size, svd_solver="covariance_eigh"))
        elif kind == "stretch":
            weights = np.random.default_rng(1).normal(0, size**-0.5, (width, size)).astype(np.float32)
            steps.append(preprocessing.FunctionTransformer(stretch, kw_args={"weights": weights}))
        elif kind == "svm":
            steps.append(svm.SVC(C=named["c"], cache_size=2000))
        elif kind == "rbm":
            machine = neural_network.BernoulliRBM(
                size, learning_rate=0.05, n_iter=named["epochs"], batch_size=named["batch"], random_state=1
            )
            steps += [preprocessing.MinMaxScaler(), machine]
        elif kind == "bp":
            epochs = named["epochs"]
            steps.append(
                neural_network.MLPClassifier(
                    (size,),
                    solver="sgd",
                    learning_rate_init=0.1,
                    max_iter=epochs,
                    n_iter_no_change=epochs,
                    batch_size=named["batch"],
                    random_state=1,
                )
            )
        else:
            raise ValueError(f"scikit-learn has no {kind}")
        width = size
    return steps


def read_table(path: str) -> tuple[Array, list[str]]:
    with open(path) as file:
        labels, rows = zip(*(line.split(",", 1) for line in file), strict=True)
    return np.loadtxt(rows, np.float32, delimiter=",", ndmin=2), list(labels)


def train(pipeline: str, input: str, model: str) -> Round:
    from sklearn.pipeline import make_pipeline

    warnings.filterwarnings("ignore", "Stochastic Optimizer")  # the epochs are fixed on purpose

    def work() -> list[list[str]]:
        x, labels = read_table(input)
        fitted = make_pipeline(*estimators(pipeline, x.shape[1])).fit(x, labels)
        with open(model + ".partial", "wb") as file:
            pickle.dump(fitted, file)
        os.replace(file.name, model)
        return []

    return work


def predict(model: str, input: str, singly: bool = False) -> Round:
    with open(model, "rb") as file:
        fitted = pickle.load(file)
    if singly:
        rows = read_table(input)[0]
        return lambda: [fitted.predict(row[None]) for row in rows]
    return lambda: fitted.predict(read_table(input)[0])[:, None].tolist()

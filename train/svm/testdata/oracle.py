"""Writes oracle.json: libsvm's decision values, through scikit-learn, on a small seeded problem."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

Array = NDArray[np.float64]


def arc_cosine(a: Array, b: Array) -> Array:
    lengths = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    angle = np.arccos(np.clip(a @ b.T / lengths, -1, 1))
    return np.asarray(lengths * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / (2 * np.pi))


def arc_cosine_rbf(a: Array, b: Array) -> Array:
    distances = np.add.outer((a * a).sum(1), (b * b).sum(1)) / 2 - 2 * arc_cosine(a, b)
    return np.asarray(np.exp(-0.3 * distances))


def main() -> None:
    random = np.random.default_rng(1)
    y = np.arange(240) % 4
    points = np.round(random.normal(size=(4, 5))[y] + random.normal(size=(240, 5)), 2)
    x, probes, y = points[:220], points[220:], y[:220]
    settings: dict[str, dict[str, Any]] = {
        "c=10:gamma=0.2": {"C": 10, "gamma": 0.2},
        "c=0.01:gamma=0.2": {"C": 0.01, "gamma": 0.2},
        "c=1:kernel=linear": {"kernel": "linear"},
        "c=2:kernel=poly:gamma=0.1": {"C": 2, "kernel": "poly", "gamma": 0.1, "coef0": 1},
        "c=1:kernel=sigmoid:gamma=0.01": {"kernel": "sigmoid", "gamma": 0.01},
        "c=5:kernel=arccos:gamma=0.3": {"C": 5, "kernel": arc_cosine_rbf},
        "c=5:kernel=arccos-linear": {"C": 5, "kernel": arc_cosine},
    }
    cases = {}
    for spec, chosen in settings.items():
        pairs = SVC(tol=1e-6, **chosen).fit(x, y)
        rest = OneVsRestClassifier(SVC(tol=1e-6, **chosen)).fit(x, y)
        # scikit-learn's score is votes plus a tie-breaker within a third of a vote; ours is that, scaled to 0..1.
        cases[spec] = np.round((3 * pairs.decision_function(probes) + 1) / 11, 4).ravel().tolist()
        cases[spec + ":multi=ovr"] = np.round(rest.decision_function(probes), 4).ravel().tolist()
    oracle = {"x": x.ravel().tolist(), "y": y.tolist(), "probes": probes.ravel().tolist(), "cases": cases}
    Path(__file__).with_suffix(".json").write_text(json.dumps(oracle, separators=(",", ":")) + "\n")


main()

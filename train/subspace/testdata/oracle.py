"""Writes oracle.json: what scikit-learn and SciPy make of a small seeded problem."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.covariance import oas, shrunk_covariance
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.manifold import TSNE
from sklearn.manifold._utils import _binary_search_perplexity
from sklearn.neighbors import KNeighborsRegressor

Array = NDArray[np.float64]


def ppca(x: Array, dims: int) -> Array:
    """The posterior mean of the latent variables, Wᵀ C⁻¹ (x - mean), for scikit-learn's model covariance C."""
    model = PCA(dims).fit(x)
    loadings = model.components_.T * np.sqrt(model.explained_variance_ - model.noise_variance_)
    return np.asarray((x - model.mean_) @ model.get_precision() @ loadings * np.sqrt(len(x) / (len(x) - 1)))


def classical_mds(x: Array, dims: int) -> Array:
    centring = np.eye(len(x)) - 1 / len(x)
    values, vectors = eigh(-centring @ cdist(x, x, "sqeuclidean") @ centring / 2)
    return np.asarray((vectors * np.sqrt(np.abs(values)))[:, ::-1][:, :dims])


def mfa(x: Array, y: NDArray[np.int64], dims: int, shrink: float) -> Array:
    """Graph embedding with explicit Laplacians; the directions have unit length."""

    def scatter(allowed: NDArray[np.bool_], k: int) -> Array:
        distances = np.where(allowed & ~np.eye(len(x), dtype=bool), cdist(x, x), np.inf)
        graph = np.zeros_like(distances)
        np.put_along_axis(graph, np.argsort(distances, axis=1)[:, :k], 1, axis=1)
        graph = graph + graph.T
        return np.asarray(x.T @ (np.diag(graph.sum(1)) - graph) @ x / (len(x) * k))

    same = y[:, None] == y
    vectors = eigh(scatter(~same, 15), shrunk_covariance(scatter(same, 5), shrink))[1][:, ::-1][:, :dims]
    return np.asarray((x - x.mean(0)) @ vectors)


def sammon_stress(x: Array) -> float:
    wanted = pdist(x)
    start = PCA(2).fit_transform(x).ravel()
    return float(minimize(lambda p: ((pdist(p.reshape(-1, 2)) - wanted) ** 2 / wanted).sum() / wanted.sum(), start).fun)


def main() -> None:
    random = np.random.default_rng(2)
    y = np.arange(48) % 4
    x = np.round((random.normal(size=(4, 6))[y] + random.normal(size=(48, 6))) @ random.normal(size=(6, 6)) + 5, 2)
    residuals = x - np.array([x[y == c].mean(0) for c in range(4)])[y]
    within = residuals.T @ residuals / len(x)
    centred = x - x.mean(0)
    affinities = _binary_search_perplexity(squareform(pdist(x, "sqeuclidean")).astype(np.float32), 8, 0)
    arrays = {
        "x": x,
        "pca": PCA(3).fit_transform(x),
        "pca-share": PCA(0.9).fit_transform(x),
        "ppca": ppca(x, 3),
        "mds": classical_mds(x, 3),
        "lda": LinearDiscriminantAnalysis(solver="eigen").fit(x, y).transform(centred),
        "wccn": centred @ np.linalg.cholesky(np.linalg.inv(shrunk_covariance(within, 0.2))),
        "oas": np.array(oas(residuals, assume_centered=True)[1]),
        "mfa": mfa(x, y, 3, 0.1),
        "sammon-stress": np.array(sammon_stress(x)),
        "affinities": affinities[:4],
        "tsne-divergence": np.array(TSNE(perplexity=8, method="exact", random_state=0).fit(x).kl_divergence_),
        "neighbours": KNeighborsRegressor(3, weights="distance").fit(x[:40], x[:40, :2]).predict(x[38:]),
    }
    oracle = {name: np.round(values, 5).ravel().tolist() for name, values in arrays.items()}
    Path(__file__).with_suffix(".json").write_text(json.dumps(oracle, separators=(",", ":")) + "\n")


main()

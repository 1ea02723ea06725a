"""Write oracle.json: scikit-learn's MLP, k-means, kernel ridge and RBM on twelve rows."""

import json
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.metrics import euclidean_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import BernoulliRBM, MLPClassifier

random = np.random.default_rng(3)
y = np.arange(12) % 3
x = random.normal(size=(12, 4)) + np.eye(3, 4)[y]
x = (x - x.mean(0)) / x.std(0)
oracle = {"x": x}

mlp = MLPClassifier((5,), "tanh", solver="sgd", alpha=0, nesterovs_momentum=False, random_state=0)
mlp.set_params(learning_rate_init=1e-30).partial_fit(x, y, classes=[0, 1, 2])
for i in range(2):
    oracle[f"weights{i}"], oracle[f"bias{i}"] = mlp.coefs_[i].T.copy(), mlp.intercepts_[i].copy()
mlp._optimizer.learning_rate = 0.1
for _ in range(20):
    mlp.partial_fit(x, y)
oracle["probabilities"] = mlp.predict_proba(x)

oracle["centres"] = KMeans(3, init=x[:3], tol=0).fit(x).cluster_centers_

spacing = np.where(y[:, None] != y, euclidean_distances(x, squared=True), np.inf).min(1).mean()
hidden = rbf_kernel(x, gamma=1 / (1.5**2 * spacing))
ridge = Ridge(0.1 * len(x) * hidden.var(0).mean()).fit(hidden, np.eye(3)[y])
oracle["radial"] = ridge.predict(hidden)

rbm = BernoulliRBM(5)
rbm.components_, rbm.intercept_hidden_ = oracle["weights0"], oracle["bias0"]
oracle["hidden"] = rbm.transform(x)

text = json.dumps({name: array.round(6).ravel().tolist() for name, array in oracle.items()})
Path(__file__).with_suffix(".json").write_text(text + "\n")

"""Print the expected values in face_test.go, from scikit-image and SciPy."""

import numpy as np
from scipy.stats import norm
from skimage.transform import estimate_transform

ALIGNED = [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
LANDMARKS = [(310.5, 201.0), (402.0, 222.5), (341.0, 268.0), (297.0, 305.5), (371.5, 324.0)]

print(np.linalg.inv(estimate_transform("similarity", np.array(LANDMARKS), np.array(ALIGNED)).params)[:2].ravel())
for pair_rate in (1e-5, 1e-6, 1e-8, 1e-7):
    print(pair_rate, np.tanh(0.08 + 0.11 * norm.isf(pair_rate)))

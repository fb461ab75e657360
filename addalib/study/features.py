"""Measures of an encoder's features."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors

NEIGHBOURS = 10


def purity(features: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """For each class, the share of its points' nearest neighbours that have its label."""
    if not (count := min(NEIGHBOURS, len(labels) - 1)):
        return np.zeros(classes)
    neighbours = NearestNeighbors(n_neighbors=count).fit(features).kneighbors()[1]
    alike = (labels[neighbours] == labels[:, None]).mean(1, keepdims=True)
    return _class_means(alike, labels, classes)[:, 0]


def centroid_distances(features: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    return pdist(_class_means(features, labels, classes))


def domain_distance(source: np.ndarray, target: np.ndarray) -> float:
    """Energy distance (Székely and Rizzo), scaled: 0 for one distribution, towards 1 far apart.

    A domain classifier's accuracy would say less: in 500 dimensions it is nearly always perfect.
    """
    within = sum(euclidean_distances(x).sum() / (len(x) * (len(x) - 1)) for x in (source, target))
    across = 2 * euclidean_distances(source, target).mean()
    return float(max(0, 1 - within / across)) if across else 0.0


def _class_means(values: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    members = np.eye(classes)[labels]
    return members.T @ values / members.sum(0).clip(1)[:, None]

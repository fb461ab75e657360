"""Measures of an encoder's features, and their t-SNE picture."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.manifold import TSNE
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

NEIGHBOURS = 10


def purity(features: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """For each class, the share of its points' nearest neighbours that have its label."""
    count = min(NEIGHBOURS, len(labels) - 1)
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


def embed(*features: np.ndarray, iterations: int = 1000) -> list[np.ndarray]:
    """One t-SNE of all the sets together, with scikit-learn's defaults, split up again."""
    joint = np.concatenate(features)
    if np.ptp(joint, axis=0).any():
        tsne = TSNE(perplexity=min(30, len(joint) - 1), max_iter=iterations, random_state=0)
        with threadpool_limits(1):  # on a busy machine its threads wait for each other, 10x longer
            points = tsne.fit_transform(joint)
    else:  # a dead encoder, on which t-SNE would crash
        points = np.zeros((len(joint), 2))
    return np.split(points, np.cumsum([len(part) for part in features[:-1]]))


def _class_means(values: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    members = np.eye(classes)[labels]
    return members.T @ values / members.sum(0).clip(1)[:, None]

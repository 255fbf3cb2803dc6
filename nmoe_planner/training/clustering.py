"""Grouping trajectories, so that each expert has a continuous map to learn, and compressing each group."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from nmoe_planner.arrays import Array

FIT_SAMPLES = 20_000  # more would hardly move a centre or a principal axis
CLUSTER_VARIANCE = 0.9
KMEANS_RUNS = 3
LEAST_DEVIATION = 0.02  # in scales: standardising must not blow up an entry that hardly moves


def principal_projection(outputs: Array) -> Array:
    """The matrix that standardises trajectories and reduces them to the axes that hold most of their variance."""
    deviation = np.maximum(outputs[:FIT_SAMPLES].std(axis=0), LEAST_DEVIATION)
    pca = PCA(CLUSTER_VARIANCE, svd_solver="full").fit(outputs[:FIT_SAMPLES] / deviation)
    return (pca.components_ / deviation).T


def cluster(coordinates: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Each sample's cluster, numbered from 0 with none empty, and their centres."""
    means = KMeans(count, n_init=KMEANS_RUNS, random_state=seed).fit(coordinates[:FIT_SAMPLES])
    used, labels = np.unique(means.predict(coordinates), return_inverse=True)
    return labels, means.cluster_centers_[used]


def principal_axes(outputs: Array, count: int) -> tuple[Array, Array]:
    """`count` rows of axes, even for fewer samples than that, and the mean."""
    sample = outputs[:FIT_SAMPLES].astype(float)
    mean = sample.mean(axis=0)
    return np.linalg.eigh((sample - mean).T @ (sample - mean))[1].T[::-1][:count], mean

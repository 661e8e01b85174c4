"""Cases that draw components, or work on one image."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from suite import planted, scores
from suite.case import Case, Job, Peer, Score
from suite.inputs import SPACE, Data


def _pixels(job: Job) -> np.ndarray:
    from PIL import Image

    return np.asarray(Image.open(job.data["picture.png"]), np.float32)


def _low_rank(pixels: np.ndarray) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    left, values, right = randomized_svd(pixels, 20, random_state=0)
    return left * values @ right


def _segments(pixels: np.ndarray) -> np.ndarray:
    """On a copy of as many pixels as x2vec's."""
    from sklearn.cluster import spectral_clustering
    from sklearn.feature_extraction.image import img_to_graph

    step = -(-len(pixels) // 100)
    small = pixels.reshape(len(pixels) // step, step, -1, step).mean(axis=(1, 3))
    graph = img_to_graph(small)
    graph.data = np.exp(-np.square(graph.data / (0.3 * small.std())) / 2) + 1e-6
    labels = spectral_clustering(graph, n_clusters=4, assign_labels="cluster_qr", random_state=0)
    return labels.reshape(small.shape).repeat(step, 0).repeat(step, 1)


def _scene(data: Data) -> tuple[np.ndarray, np.ndarray]:
    return planted.scene(data.shape("picture").rows)


def _x2vec(name: str) -> Callable[[Job], Any]:
    return lambda job: getattr(import_module("x2vec"), name)(job.data["picture.png"])


CASES = [
    Case(
        "image components",
        "images",
        f"image components {SPACE} --plot {{out}}/o.png",
        lambda job: job.space.plot_components(job.out / "o.png"),
        space="images",
        only="small",
    ),
    Case(
        "image svd",
        "picture",
        "image svd @picture.png",
        _x2vec("image_svd"),
        Peer("PIL.Image sklearn.utils.extmath", lambda job: job, lambda job: _low_rank(_pixels(job))),
        Score("error (lower)", lambda data, found: np.std(found - _scene(data)[0])),
        lambda found: found.image[..., 0],
    ),
    Case(
        "image segment",
        "picture",
        "image segment @picture.png --save {out}/o.png",
        _x2vec("segment_image"),
        Peer(
            "PIL.Image sklearn.cluster sklearn.feature_extraction.image",
            lambda job: job,
            lambda job: _segments(_pixels(job)),
        ),
        scores.rand_index(lambda data: _scene(data)[1]),
        lambda found: found.labels,
    ),
]

"""Turning new vectors to face the way that older ones did."""

from dataclasses import replace

import numpy as np

from x2vec.embedding.result import Embedding


def rotate_onto(embedding: Embedding, rows: np.ndarray, targets: np.ndarray) -> Embedding:
    """Rotate so that the vectors at `rows` lie closest to `targets` (orthogonal Procrustes).

    The `rotating` arrays turn with them, so no similarity or recommendation changes.
    """
    vectors = embedding.vectors[rows]
    if np.array_equal(vectors, targets):
        return embedding
    left, _, right = np.linalg.svd((vectors.T @ targets).astype(np.float64))
    turn = (left @ right).astype(np.float32)
    model = embedding.model | {name: embedding.model[name] @ turn for name in embedding.rotating}
    return replace(embedding, vectors=embedding.vectors @ turn, model=model)

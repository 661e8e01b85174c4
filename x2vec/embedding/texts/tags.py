"""Tags among documents: each lies at the mean of those that carry it, and is suggested by Bayes' rule."""

import numpy as np
from scipy import sparse

from x2vec.compute.linalg import multiply
from x2vec.core.metric import unit

# Added to the variance in every direction, as a share of the mean variance.
_SHRINKAGE = 1.0


def fit_tags(vectors: np.ndarray, tags: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Document `rows[i]` of the unit `vectors` has the tag `tags[i]`, and no pair repeats.

    `tag_weights @ vector + tag_biases` is then the linear discriminant: a tag's log odds, up to a constant,
    if its documents are Gaussian around it with a covariance that all tags share.
    """
    counts, dim = np.bincount(tags), vectors.shape[1]
    carriers = sparse.csr_array((np.ones(len(rows), np.float32), (tags, rows)), (len(counts), len(vectors)))
    uses = np.bincount(rows, minlength=len(vectors)).astype(np.float32)
    centre = uses @ vectors / len(rows)
    centred = vectors - centre
    sums = multiply(carriers, centred)
    means = sums / (counts[:, None] + 0.5)  # a tag that is seen once is not wholly where its document is
    within = ((centred.T * uses) @ centred - means.T @ sums) / len(rows)
    ridge = _SHRINKAGE * np.trace(within) / dim + 1e-6
    weights = np.linalg.solve(within + ridge * np.eye(dim), means.T).T
    biases = np.log(counts) - (weights * (means / 2 + centre)).sum(axis=1)
    arrays = {
        "tag_vectors": unit(sums + counts[:, None] * centre),
        "tag_weights": weights,
        "tag_biases": biases,
    }
    return {name: array.astype(np.float32) for name, array in arrays.items()}

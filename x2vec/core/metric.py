"""What "near" means in a space: normalising, true scores and their order."""

from enum import StrEnum

import numpy as np

from x2vec.core.errors import DataError

_ONE, _MINUS_ONE = np.array(1, np.float32), np.array(-1, np.float32)  # NumPy converts a number at each call


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Euclidean lengths along the last axis, in float64, where no float32 value overflows."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=np.float64))


def inverse_lengths(vectors: np.ndarray) -> np.ndarray:
    """float32 factors that make unit vectors. A zero vector gets 0, and so has cosine 0 with everything."""
    size = lengths(vectors)
    if size.size <= 8 and size.ndim == 1:  # as for a query, where each call to NumPy shows
        return np.array([1 / each if each > 1e-37 else 0 for each in size.tolist()], np.float32)
    return ((size > 1e-37) / np.maximum(size, 1e-37)).astype(np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors * inverse_lengths(vectors)[..., None]


class Metric(StrEnum):
    COSINE = "cosine"
    DOT = "dot"
    EUCLIDEAN = "euclidean"

    @property
    def sign(self) -> int:
        """Scores times this are larger for nearer keys: similarities fall with rank, distances rise."""
        return -1 if self is Metric.EUCLIDEAN else 1

    def check_range(self, vectors: np.ndarray, what: str) -> None:
        """Refuse values that are not finite, or so large that a float32 score could overflow at some dim."""
        limit = 1e35 if self is Metric.COSINE else 1e16
        peak = max(float(vectors.max(initial=0)), -float(vectors.min(initial=0)))
        if not peak <= limit:
            raise DataError(
                f"{what} a value of size {peak:.3g}. Under the {self} metric, values must be finite and at "
                f"most {limit:g}, or scores would overflow."
            )

    def prepare(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors in the form in which they are compared and combined: of unit length for cosine."""
        return unit(vectors) if self is Metric.COSINE else vectors

    def summarise(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """What a search needs of (n, dim) stored vectors besides themselves, computed once."""
        if self is Metric.COSINE:
            return {"scale": inverse_lengths(vectors)}
        if self is Metric.DOT:
            return {"radius": np.array([lengths(vectors).max(initial=0)])}
        centre = (vectors.sum(axis=0, dtype=np.float64) / max(len(vectors), 1)).astype(np.float32)
        blocks = np.array_split(vectors, len(vectors) // 8192 + 1)
        squares = np.concatenate([lengths(block - centre.astype(np.float64)) ** 2 for block in blocks])
        return {"centre": centre, "squares": squares, "radius": np.sqrt([squares.max(initial=0)])}

    def scores(self, queries: np.ndarray, vectors: np.ndarray, scale: np.ndarray | None = None) -> np.ndarray:
        """The (m, c) true scores of m prepared queries, each against its own c of the (m, c, dim) vectors.

        `scale` is their `inverse_lengths`, if at hand.
        """
        if self is Metric.EUCLIDEAN:
            return lengths(vectors - queries[:, None]).astype(np.float32)
        products = np.vecdot(vectors, queries[:, None])  # unlike `matmul`, it rounds a row alike in any place
        if self is Metric.COSINE:
            products *= inverse_lengths(vectors) if scale is None else scale
            np.minimum(products, _ONE, out=products)  # rounding can pass the bounds
            np.maximum(products, _MINUS_ONE, out=products)
        return products

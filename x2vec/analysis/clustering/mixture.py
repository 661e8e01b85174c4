"""A mixture of Gaussians on arrays, and the two halves of an EM step."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from x2vec.analysis.clustering import _mixture
from x2vec.analysis.clustering._distances import GROUP
from x2vec.analysis.clustering.distances import PackedPoints, share

_GATHERED = 1024


class Mixture(NamedTuple):
    """Float64 parameters. `covariances` is (k, dim, dim) if full, (1, dim, dim) if tied, or else (k, dim)."""

    weights: np.ndarray  # (k,)
    means: np.ndarray  # (k, dim)
    covariances: np.ndarray

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `_asdict`."""
        return cls(*(arrays[name] for name in cls._fields))

    def log_likelihood(self, points: np.ndarray, threads: int | None = None) -> np.ndarray:
        """The (n,) log-density of (n, dim) points."""
        return self.expect(PackedPoints(points, threads=threads))[1]

    def memberships(self, points: np.ndarray, threads: int | None = None) -> np.ndarray:
        """The (n, k) float32 probability that each component made each point."""
        return self.expect(PackedPoints(points, threads=threads))[0].T

    def beyond(self, old: Self, share: float) -> Self:
        """A `share` of the step from `old` further on. Scales go on by factors, and so stay positive."""
        weights, now = self.weights * (self.weights / old.weights) ** share, self.covariances
        if now.ndim == 2:
            twice = now * now / old.covariances
        else:
            half = _inverse_factors(old.covariances) @ now
            twice = half.transpose(0, 2, 1) @ half
        means = self.means + share * (self.means - old.means)
        return type(self)(weights / weights.sum(), means, now + share * (twice - now))

    def expect(self, packed: PackedPoints, bonus: np.ndarray | float = 0) -> tuple[np.ndarray, np.ndarray]:
        """(k, n) shares and (n,) log-likelihoods, with `bonus` added to each component's log-density."""
        k, dim = self.means.shape
        if self.covariances.ndim == 2:
            scales = self.covariances**-0.5
            whitening = scales[:, None].astype(np.float32, order="C")
        else:
            inverses = _inverse_factors(self.covariances)
            scales = inverses.diagonal(axis1=1, axis2=2)
            whitening = np.zeros((len(inverses), -(-dim // 4) * 4, dim), np.float32)
            whitening[:, :dim] = inverses
        offsets = np.log(self.weights) + np.log(scales).sum(axis=1) - dim / 2 * np.log(2 * np.pi) + bonus
        rounded = self.means.astype(np.float32)
        means = np.stack([rounded, self.means - rounded], axis=1).astype(np.float32, order="C")
        shares, likelihoods = (
            np.empty((k, packed.groups, GROUP), np.float32),
            np.empty((packed.groups, GROUP)),
        )
        packed.run(
            lambda *span: _mixture.expect(
                packed.packed, *span, means, whitening, offsets, shares, likelihoods
            ),
            k * (whitening.shape[1] / 2 + 4),
        )
        return shares.reshape(k, -1)[:, : len(packed)], likelihoods.ravel()[: len(packed)]


def _inverse_factors(covariances: np.ndarray) -> np.ndarray:
    """The inverse of each Cholesky factor."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    # A diagonal raised by more than its rounding keeps a flat cluster positive definite.
    factors = covariances * (1 + 1e-11 * np.eye(covariances.shape[1]))
    for factor in factors:  # LAPACK works in place on the transpose
        upper, failed = dpotrf(factor.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("A covariance is not positive definite.")
        factor[:] = dtrtri(upper, overwrite_c=True)[0].T
    return factors


class Moments(NamedTuple):
    counts: np.ndarray  # (k,) the sum of each component's shares
    means: np.ndarray  # (k, dim)
    scatters: np.ndarray  # around the means: (k, dim, dim), or their diagonals


def moments(packed: PackedPoints, shares: np.ndarray, origins: np.ndarray, full: bool) -> Moments:
    """Summed in float64 around `origins` near the means, so that tight clusters keep their digits."""
    (k, dim), points = origins.shape, packed.points
    sums, squares = np.zeros((k, dim + 1)), np.zeros((k, dim, dim) if full else (k, dim))

    def work(first: int, last: int) -> None:
        space = np.empty((_GATHERED, dim + 1))
        for j in range(first, last):
            start = 0
            while start < len(points):
                filled, start = _mixture.gather(points, shares[j], start, origins[j], space)
                rows = space[:filled]
                sums[j] += rows[:, dim] @ rows
                squares[j] += (rows.T @ rows)[:dim, :dim] if full else np.einsum("ij,ij->j", rows, rows)[:dim]

    share(work, k, len(points) / k * (dim + 8) * (100 + dim * full), packed.threads)
    counts = np.maximum(sums[:, dim], 1e-12)
    shifts = sums[:, :dim] / counts[:, None]
    if full:
        squares *= 1 + 1e-13 * np.eye(dim)  # so that rounding leaves no negative variance below
        return Moments(counts, origins + shifts, squares - sums[:, :dim, None] * shifts[:, None])
    return Moments(counts, origins + shifts, np.maximum(squares - sums[:, :dim] * shifts, 0))


def pooled(counts: np.ndarray, scatters: np.ndarray, covariance: str) -> tuple[np.ndarray, np.ndarray]:
    """The count and the scatter behind each covariance, in shapes that divide into a mixture's."""
    if covariance == "tied":
        counts, scatters = counts.sum(keepdims=True), scatters.sum(axis=0, keepdims=True)
    elif covariance == "spherical":
        scatters = np.broadcast_to(scatters.mean(axis=1, keepdims=True), scatters.shape)
    return counts.reshape(-1, *[1] * (scatters.ndim - 1)), scatters


def shaped(variances: np.ndarray, covariance: str) -> np.ndarray:
    """(dim,) variances as one covariance of that kind."""
    if covariance == "spherical":
        return np.full_like(variances, variances.mean())
    return variances if covariance == "diag" else np.diag(variances)


def parameter_count(k: int, dim: int, covariance: str) -> int:
    triangle = dim * (dim + 1) // 2
    return (
        k * (dim + 1)
        - 1
        + {"full": k * triangle, "tied": triangle, "diag": k * dim, "spherical": k}[covariance]
    )

"""Variational Bayes for the mixture (Bishop 2006, section 10.2), with priors set from the data."""

import numpy as np
from scipy.special import digamma, entr, gammaln

from x2vec.analysis.clustering.mixture import Mixture, Moments, pooled, shaped


class Prior:
    """Dirichlet on the weights, and normal-Wishart (or normal-gamma) on each component."""

    def __init__(
        self, k: int, centre: np.ndarray, total: np.ndarray, within: np.ndarray, covariance: str
    ) -> None:
        """`total` and `within` are each coordinate's variance: overall, and within the first clusters."""
        self.k, self.centre, self.covariance, dim = k, centre, covariance, len(centre)
        self.concentration = 1 / k  # below 1, weights would rather be 0
        self.mean_strength = float(np.mean(within / np.maximum(total, within)))
        self.freedom = dim + 2.0 if covariance in ("full", "tied") else 2.0
        self.scatter = shaped(within, covariance)[None] * 2

    def _wishart(self, freedom: np.ndarray, scatters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log normaliser of each, and its expected log-determinant less that of its mean."""
        dim = len(self.centre)
        if scatters.ndim == 3:
            halves, copies = (freedom[:, None] - np.arange(dim)) / 2, 1
            volumes = np.linalg.slogdet(scatters)[1]
        else:  # one gamma for each coordinate, or one for all that has seen `dim` times the evidence
            copies = dim if self.covariance == "spherical" else 1
            halves = np.repeat(freedom[:, None] * copies / 2, dim // copies, axis=1)
            volumes = np.log(scatters * copies).sum(axis=1)
        excess = copies * digamma(halves).sum(axis=1) - dim * np.log(freedom * copies / 2)
        return gammaln(halves).sum(axis=1) - freedom / 2 * volumes, excess

    def posterior(self, found: Moments, shares: np.ndarray) -> tuple[Mixture, np.ndarray, float]:
        """The expected mixture, what uncertainty adds to its log-densities, and the bound per point."""
        (counts, means, scatters), dim = found, len(self.centre)
        strengths, away = counts + self.mean_strength, means - self.centre
        pull = away * (counts * self.mean_strength / strengths)[:, None]
        scatters = scatters + (pull[:, :, None] * away[:, None] if scatters.ndim == 3 else pull * away)
        seen, scatters = pooled(counts, scatters, self.covariance)
        freedom, scatters = seen + self.freedom, scatters + self.scatter
        normalisers, excess = self._wishart(freedom.ravel(), scatters)
        before = self._wishart(np.array([self.freedom]), self.scatter)[0]
        votes = counts + self.concentration
        bound = (
            entr(shares[shares > 0]).sum(dtype=np.float64)
            + (normalisers - before).sum()
            + dim / 2 * np.log(self.mean_strength / strengths).sum()
            + (gammaln(votes) - gammaln(self.concentration)).sum()
        )
        mixture = Mixture(votes / votes.sum(), self.centre + pull / self.mean_strength, scatters / freedom)
        return (
            mixture,
            digamma(votes) - np.log(votes) + (excess - dim / strengths) / 2,
            bound / shares.shape[1],
        )

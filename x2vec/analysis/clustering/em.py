"""Fitting a mixture of Gaussians to an array: by expectation-maximisation, or by variational Bayes."""

from typing import NamedTuple

import numpy as np

from x2vec.analysis.clustering.distances import PackedPoints
from x2vec.analysis.clustering.geometry import sample
from x2vec.analysis.clustering.lloyd import partition
from x2vec.analysis.clustering.merging import merged_labels
from x2vec.analysis.clustering.mixture import Mixture, Moments, moments, parameter_count, pooled, shaped
from x2vec.analysis.clustering.selection import Curve, largest_k, search
from x2vec.analysis.clustering.settings import GmmSettings
from x2vec.compute.blas import blas_threads
from x2vec.compute.memory import require_memory
from x2vec.core import progress

_FLOOR = 1e-6
_SEARCH_SAMPLE = 20_000
_RESTART_WORK = 1e7
_BAYESIAN_START = 20
_PATIENCE = 5
_TRIALS, _TRIAL_PASSES = 3, 8
_OVERSHOOT, _CREEPING = 0.8, 0.5


class Fitted(NamedTuple):
    mixture: Mixture
    log_likelihood: float  # per point
    bic: float
    converged: bool
    curve: Curve  # empty unless k was chosen by BIC
    curve_keys: int = 0


class _Run(NamedTuple):
    score: float  # per point: the log-likelihood, or the variational bound
    mixture: Mixture
    bonus: np.ndarray
    converged: bool = False
    shares: np.ndarray = np.empty(0)  # (k, n) under that mixture


class _Start:
    """One partition, and the climb from it. It is by k-means, except that the second is by merging pieces."""

    def __init__(
        self, packed: PackedPoints, k: int, number: int, settings: GmmSettings, task: progress.Task
    ) -> None:
        self.packed, self.settings, self.task = packed, settings, task
        self.full = settings.covariance in ("full", "tied")
        seed, may_be_long = settings.seed + number, settings.covariance != "spherical"
        labels = merged_labels(packed, k, seed) if number == 1 and may_be_long else None
        if labels is None:
            centres, nearest, _ = partition(packed, k, seed, 1)
            labels = nearest.labels
        else:
            centres = packed.points[np.unique(labels, return_index=True)[1]]
        self.shares = (labels == np.arange(len(centres))[:, None]).astype(np.float32)
        counts, self.means, scatters = moments(packed, self.shares, centres.astype(np.float64), False)
        centre, within = counts @ self.means / len(packed), scatters.sum(axis=0) / len(packed)
        total = within + counts @ (self.means - centre) ** 2 / len(packed)
        # The floor follows each coordinate's own scale. One that is constant within clusters borrows a scale.
        within = np.where(within > 0, within, np.where(total > 0, total, total.mean() or 1) * 1e-2)
        floor = np.full_like(within, settings.regularization) if settings.regularization else within * _FLOOR
        self.floor = shaped(floor, settings.covariance)
        self.settled: _Run | None = None
        self.prior = None
        if settings.bayesian:
            from x2vec.analysis.clustering.variational import Prior  # it loads scipy

            self.prior = Prior(len(centres), centre, total, within, settings.covariance)

    def _maximise(self, found: Moments, shares: np.ndarray) -> _Run:
        if self.prior is not None:
            mixture, bonus, bound = self.prior.posterior(found, shares)
        else:
            counts, scatters = pooled(found.counts, found.scatters, self.settings.covariance)
            mixture = Mixture(found.counts / found.counts.sum(), found.means, scatters / counts)
            bonus, bound = np.zeros(len(shares)), np.nan
        return _Run(bound, mixture._replace(covariances=mixture.covariances + self.floor), bonus)

    def _climb(self, shares: np.ndarray, means: np.ndarray, passes: int | None = None) -> _Run:
        """EM creeps the same way for many passes. So a step overshoots for as long as that pays, and the
        last is always a plain one (after Salakhutdinov and Roweis 2003)."""
        tolerance, last, bold = self.settings.tolerance, None, False
        for left in reversed(range(passes or self.settings.iterations)):
            run = self._maximise(moments(self.packed, shares, means, self.full), shares)
            bold = bold and left > 0
            if bold and last is not None:
                run = run._replace(mixture=run.mixture.beyond(last.mixture, _OVERSHOOT))
            shares, likelihoods = run.mixture.expect(self.packed, run.bonus)
            run = run._replace(score=run.score if self.prior else float(likelihoods.mean()), shares=shares)
            self.task.advance()
            gain = run.score - last.score if last else np.inf
            if abs(gain) < tolerance and not bold:
                return run._replace(converged=True)
            last, means, bold = run, run.mixture.means, self.prior is None and tolerance <= gain < _CREEPING
        return run

    def _without(self, run: _Run, component: int) -> _Run:
        kept = np.delete(np.arange(len(run.bonus)), component)
        weights, means, covariances = run.mixture
        rest = Mixture(weights[kept], means[kept], covariances[kept] if len(covariances) > 1 else covariances)
        return self._climb(rest.expect(self.packed, run.bonus[kept])[0], rest.means)

    def trial(self) -> float:
        """Climb a little, and tell the score so far. `run` goes on from there."""
        run = self._climb(self.shares, self.means, min(_TRIAL_PASSES, self.settings.iterations))
        self.shares, self.means, self.settled = run.shares, run.mixture.means, run if run.converged else None
        return run.score

    def run(self) -> _Run:
        """A spare component takes thousands of variational steps to fade. So each is taken out in turn,
        smallest first, and stays out if the bound is no worse."""
        best, needed = self.settled or self._climb(self.shares, self.means), 0
        while self.prior is not None and len(best.bonus) > max(needed, 1):
            tried = self._without(best, best.mixture.weights.argsort()[needed])
            if tried.score >= best.score - 1e-3 / len(self.packed):
                best = tried
            else:
                needed += 1
        return best


def _fit(
    packed: PackedPoints, k: int, settings: GmmSettings, task: progress.Task, trials: int = _TRIALS
) -> Fitted:
    count, dim = packed.points.shape
    width = dim if settings.covariance in ("full", "tied") else 1
    what = f"A mixture of {k:,} {settings.covariance} Gaussians of dim {dim:,}"
    require_memory(k * (20 * count + 64 * dim * width), what, "Use a smaller -k, or --covariance diag.")
    restarts = settings.restarts or int(np.clip(_RESTART_WORK / (count * k * (dim * width + 200)), 1, 3))
    trials = trials if restarts == 1 and not settings.restarts else 0
    starts = (_Start(packed, k, at, settings, task) for at in range(trials or restarts))
    if trials:  # too large for several whole climbs, but a few passes show which start is the most promising
        best = max(starts, key=_Start.trial).run()
    else:
        best = max((start.run() for start in starts), key=lambda run: run.score)
    score = float(best.mixture.expect(packed)[1].mean()) if settings.bayesian else best.score
    penalty = parameter_count(len(best.bonus), dim, settings.covariance) * np.log(count)
    return Fitted(best.mixture, score, float(penalty - 2 * count * score), best.converged, [])


def _choose(points: np.ndarray, settings: GmmSettings) -> tuple[int, Curve, int]:
    most = largest_k(settings, len(points))
    packed = PackedPoints(
        points[sample(len(points), _SEARCH_SAMPLE, settings.seed)], threads=settings.threads
    )
    # A component with too few points to have a volume has a likelihood that only the floor limits.
    least = points.shape[1] + 1 if settings.covariance == "full" else 2

    def measure(k: int) -> dict[str, float | bool]:
        found = _fit(packed, k, settings, progress.Task(), trials=0)
        counts = found.mixture.weights * len(packed)
        thin = k > 1 and bool(counts[counts < least - 0.5].sum() > 0.05 * len(packed))
        return {"bic": found.bic, "log_likelihood": found.log_likelihood, "degenerate": thin}

    def choose(curve: Curve) -> int:
        return min(curve, key=lambda row: (row["degenerate"], row["bic"]))["k"]

    return *search(most, measure, choose, _PATIENCE), len(packed)


def fit_mixture(points: np.ndarray, settings: GmmSettings) -> Fitted:
    """Fit (n, dim) float32 points. With k "auto", BIC chooses; or else variational Bayes starts from 20."""
    curve: Curve = []
    k, keys = settings.k, 0
    with blas_threads(1):  # our own threads call BLAS
        if k == "auto" and settings.bayesian:
            k = min(largest_k(settings, len(points)), settings.max_k or _BAYESIAN_START)
        elif k == "auto":
            k, curve, keys = _choose(points, settings)
        with progress.task("Fitting the mixture", None, "passes") as task:
            found = _fit(PackedPoints(points, threads=settings.threads), k, settings, task)
    if not found.converged:
        progress.notice(
            f"The mixture had not settled after {settings.iterations:,} passes. See --iterations."
        )
    if settings.bayesian and len(found.mixture.weights) == k > 1:
        progress.notice(f"All {k} components were needed, and more may be. Start from a larger -k.")
    return found._replace(curve=curve, curve_keys=keys)

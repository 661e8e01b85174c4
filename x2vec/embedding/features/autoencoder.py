"""An autoencoder that starts as PCA, and learns what a flat subspace misses.

The encoder and the decoder are each the PCA map plus a small network whose output starts at zero. They work
on the leading principal components, which makes wide rows cheap. The variational form (Kingma and Welling
2014) takes the variance of the noise from its own error, so it needs no weight between its two losses.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from x2vec.compute.adam import Adam
from x2vec.compute.blas import blas_threads
from x2vec.compute.memory import require_memory
from x2vec.compute.threads import spans
from x2vec.core import progress
from x2vec.core.limits import MAX_DIM
from x2vec.core.types import RowBlocks
from x2vec.embedding.features import pca
from x2vec.embedding.features._linear import leading_components
from x2vec.embedding.features._network import Network, size_of
from x2vec.embedding.features.settings import AutoencoderSettings
from x2vec.embedding.result import Embedding

Model = Mapping[str, np.ndarray]

_COMPONENTS = 256
_CHECKS = 30  # times that the held-out rows are scored
_LEAST_NOISE = 1e-4
# Fewer rows than this get narrower layers and fewer steps: a sixth of the time, for a higher error.
_MANY_ROWS = 5000


class _Coder:
    """Between principal components, in multiples of the model's `unit`, and codes of about unit variance."""

    def __init__(self, model: Model) -> None:
        self.spreads, self.dim = model["spreads"], len(model["spreads"])
        encoder, decoder = model["widths"].tolist()
        self.split = size_of(encoder)
        self.encoder = Network(model["parameters"][: self.split], encoder)
        self.decoder = Network(model["parameters"][self.split :], decoder)

    def encode(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Codes, and the logarithms of their variances, of which a plain autoencoder has none."""
        out = self.encoder(rows)
        return out[:, : self.dim] + rows[:, : self.dim] / self.spreads, np.clip(out[:, self.dim :], -20, 4)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        rows = self.decoder(codes)
        rows[:, : self.dim] += codes * self.spreads
        return rows

    def run(
        self,
        rows: np.ndarray,
        random: np.random.Generator,
        gradient: np.ndarray | None = None,
        noise: float = 0,
    ) -> tuple[float, float]:
        """A row's mean squared error and divergence from the prior.

        `gradient` is filled with that of the sum over rows of error / 2 + noise * divergence.
        """
        codes, logs = self.encode(rows)
        jitter = np.exp(logs / 2) * random.standard_normal(logs.shape, np.float32)
        errors = self.decode(codes + jitter if logs.size else codes)
        errors -= rows
        if gradient is not None:
            slope = self.decoder.backward(errors, gradient[self.split :], to_input=True)
            slope += errors[:, : self.dim] * self.spreads
            if logs.size:
                slope = np.hstack([slope + noise * codes, (slope * jitter + noise * np.expm1(logs)) / 2])
            self.encoder.backward(slope, gradient[: self.split], to_input=False)
        divergence = (codes**2 + np.expm1(logs) - logs).sum() / 2 if logs.size else 0
        return float(np.vdot(errors, errors)) / len(rows), float(divergence) / len(rows)


def fit(features: RowBlocks, settings: AutoencoderSettings, names: Sequence[str] | None = None) -> Embedding:
    """The report's errors are shares of the variance, on rows that the networks did not learn from."""
    random = np.random.default_rng(settings.seed)
    linear = leading_components(features, min(max(_COMPONENTS, 3 * (settings.dim or 0)), MAX_DIM))
    variances = linear.model["explained_variance"]
    rank = len(variances)
    dim = min(settings.dim or min(max(rank // 2, 1), 32), rank)
    if settings.dim and dim < settings.dim:
        progress.notice(f"The data has rank {rank:,}, so dim is {dim:,} and not {settings.dim:,}.")
    widest = 256 if len(linear.vectors) >= _MANY_ROWS or dim > 32 else 128
    hidden = [settings.hidden or min(max(8 * rank, 64), widest)] * settings.layers
    widths = [[rank, *hidden, dim * (1 + settings.variational)], [dim, *hidden, rank]]
    size = sum(map(size_of, widths))
    require_memory(24 * size, f"An autoencoder of {size:,} weights", "Lower --hidden or --layers.")
    unit = math.sqrt(variances[:dim].mean())
    spreads = np.sqrt(variances[:dim]) / unit
    model = linear.model | {
        "parameters": np.zeros(size, np.float32),
        "widths": np.array(widths),
        "unit": np.array([unit], np.float32),
        "spreads": np.maximum(spreads, 1e-6).astype(np.float32),
        # Plain codes are stretched as principal components are, so that their distances mean as much.
        "stretch": (np.ones(dim) if settings.variational else spreads * unit).astype(np.float32),
    }
    rows = linear.vectors / np.float32(unit)
    total = variances.sum() / unit**2 / linear.report["explained_variance"]
    beyond = max(total - variances.sum() / unit**2, 0)  # the variance outside the components
    order = random.permutation(len(rows))
    held = min(len(rows) // 10, 2000)
    held_out = rows[order[:held]] if held >= 5 else rows
    # Threads only slow the products of narrow layers.
    with blas_threads(1 if hidden[0] <= 128 else None), np.errstate(all="ignore"):
        kept = order[held:] if held >= 5 else order
        epochs = _train(model, rows[kept], held_out, beyond, features.shape[1], settings)
    coder = _Coder(model)
    left = {"error": coder.decode(coder.encode(held_out)[0]) - held_out, "pca_error": held_out[:, dim:]}
    whole = np.square(held_out).sum(axis=1).mean() + beyond
    report = {
        name: round(float((np.square(e).sum(axis=1).mean() + beyond) / whole), 6) for name, e in left.items()
    }
    return Embedding(
        _codes(model, linear.vectors), model, report, {"dim": dim, "hidden": hidden[0], "epochs": epochs}
    )


def _train(
    model: Model,
    rows: np.ndarray,
    held_out: np.ndarray,
    beyond: float,
    width: int,
    settings: AutoencoderSettings,
) -> int:
    """Leave in `model` the parameters that scored best on `held_out`, and return the number of epochs."""
    random, coder, parameters = np.random.default_rng([settings.seed, 1]), _Coder(model), model["parameters"]
    coder.encoder.initialise(random, float(rows.var(axis=0).sum()))
    coder.decoder.initialise(random, coder.dim)

    def noise_of(error: float) -> float:
        return max((error + beyond) / width, _LEAST_NOISE)

    def score() -> float:
        error, divergence = coder.run(held_out, np.random.default_rng(0))
        return width / 2 * math.log(noise_of(error)) + divergence if settings.variational else error

    noise = noise_of(float(rows[:, coder.dim :].var(axis=0).sum()))
    if settings.variational:  # the posterior of probabilistic PCA
        coder.encoder.layers[-1][-1, coder.dim :] = np.log(noise / (noise + coder.spreads**2))
    batches = spans(len(rows), min(max(len(rows) // 16, 32), 256))
    wanted = 3000 if len(rows) + len(held_out) >= _MANY_ROWS else 1000
    epochs = settings.epochs or min(math.ceil(wanted / len(batches)), 200)
    steps, step = epochs * len(batches), 0
    optimiser, gradient = Adam(parameters), np.empty_like(parameters)
    best, least = parameters.copy(), score()
    with progress.task("Training", steps, "steps") as task:
        for _ in range(epochs):
            order = random.permutation(len(rows))
            for batch in batches:
                step += 1
                error = coder.run(rows[order[batch]], random, gradient, noise)[0]
                noise += 0.05 * (noise_of(error) - noise)
                optimiser.step(
                    gradient, settings.learning_rate * min(20 * step / steps, 1 - (step - 1) / steps)
                )
                if (steps - step) % max(steps // _CHECKS, 1) == 0 and (now := score()) < least:
                    best, least = parameters.copy(), now
                task.advance()
    parameters[:] = best
    return epochs


def _codes(model: Model, components: np.ndarray) -> np.ndarray:
    coder = _Coder(model)
    blocks = [coder.encode(components[span] / model["unit"])[0] for span in spans(len(components), 4096)]
    return np.concatenate(blocks) * model["stretch"]


def embed(model: Model, features: RowBlocks) -> np.ndarray:
    """(rows, dim) float32: for the variational form, the mean of each row's distribution."""
    return _codes(model, pca.embed(model, features))


def reconstruct(model: Model, vectors: np.ndarray) -> np.ndarray:
    """The features that `vectors` stand for, as (rows, features) float64."""
    coder = _Coder(model)
    blocks = [coder.decode(vectors[span] / model["stretch"]) for span in spans(len(vectors), 4096)]
    return pca.reconstruct(model, np.concatenate(blocks) * model["unit"])

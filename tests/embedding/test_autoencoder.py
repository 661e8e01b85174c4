import numpy as np
import pytest

from x2vec.embedding.features import autoencoder, pca
from x2vec.embedding.features.settings import AutoencoderSettings, PcaSettings


def errors(rows, **options):
    """The share of the variance that the autoencoder and PCA miss in the last 500 rows, and the fit."""
    rows = rows.astype(np.float32)
    old, new = rows[:-500], rows[-500:]
    made = autoencoder.fit(old, AutoencoderSettings(dim=2, epochs=40, **options))
    models = (autoencoder, made.model), (pca, pca.fit(old, PcaSettings(dim=2)).model)
    missed = [(method.reconstruct(model, method.embed(model, new)) - new) ** 2 for method, model in models]
    return *(each.sum(axis=1).mean() / new.var(axis=0).sum() for each in missed), made


@pytest.mark.parametrize("variational", [False, True])
def test_a_curved_sheet_is_rebuilt_better_than_by_pca(variational):
    random = np.random.default_rng(0)
    rows = np.sin(random.uniform(-1.5, 1.5, (2000, 2)) @ random.normal(size=(2, 12)) + random.normal(size=12))
    ours, flat, made = errors(rows + 100, variational=variational)
    assert ours < flat / 5
    assert made.report == pytest.approx({"error": ours, "pca_error": flat}, rel=0.4)
    if variational:
        np.testing.assert_allclose(made.vectors.std(axis=0), 1, atol=0.3)


def test_on_gaussian_rows_it_neither_beats_pca_by_much_nor_loses():
    ours, flat, _ = errors(np.random.default_rng(0).normal(size=(1500, 8)) * [5, 4, 1, 1, 1, 1, 1, 1])
    assert 0.9 * flat < ours < 1.03 * flat


def test_a_wild_learning_rate_still_leaves_a_usable_model():
    ours, flat, _ = errors(np.random.default_rng(0).normal(size=(700, 4)) * [5, 4, 1, 1], learning_rate=1)
    assert ours < 1.1 * flat


@pytest.mark.parametrize("variational", [False, True])
def test_the_gradient_matches_finite_differences(variational):
    random = np.random.default_rng(0)
    rows = random.normal(size=(30, 4))
    model = autoencoder.fit(
        rows, AutoencoderSettings(dim=2, hidden=5, epochs=1, variational=variational)
    ).model
    start, direction = random.normal(0, 0.3, (2, len(model["parameters"])))

    def loss(parameters, gradient=None):
        coder = autoencoder._Coder(model | {"parameters": parameters})
        error, divergence = coder.run(rows, np.random.default_rng(1), gradient, noise=0.3)
        return len(rows) * (error / 2 + 0.3 * divergence)

    loss(start, gradient := np.empty_like(start))
    slope = (loss(start + 1e-7 * direction) - loss(start - 1e-7 * direction)) / 2e-7
    assert gradient @ direction == pytest.approx(slope, rel=1e-5)

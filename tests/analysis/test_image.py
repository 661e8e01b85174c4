import numpy as np
import pytest

from x2vec.analysis.image import low_rank


@pytest.mark.parametrize("level", [1e-20, 1, 65_535])
def test_a_large_image_is_approximated_nearly_as_well_as_by_a_full_svd(level):
    random = np.random.default_rng(0)
    plane = level * (random.normal(size=(300, 400)).cumsum(0).cumsum(1) / 300 + random.random((300, 400)))
    rebuilt, values = low_rank(plane[..., None], 5)
    exact = np.linalg.svd(plane, compute_uv=False)
    np.testing.assert_allclose(values[0], exact[:5], rtol=1e-3)
    assert np.linalg.norm(rebuilt[..., 0] - plane) < 1.001 * np.linalg.norm(exact[5:])

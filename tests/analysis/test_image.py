import numpy as np
import pytest

from x2vec.analysis.image.pixels import low_rank, segments
from x2vec.analysis.image.settings import SegmentSettings


@pytest.mark.parametrize("level", [1e-20, 1, 65_535])
def test_a_large_image_is_approximated_nearly_as_well_as_by_a_full_svd(level):
    random = np.random.default_rng(0)
    plane = level * (random.normal(size=(300, 400)).cumsum(0).cumsum(1) / 300 + random.random((300, 400)))
    rebuilt, values = low_rank(plane[..., None], 5)
    exact = np.linalg.svd(plane, compute_uv=False)
    np.testing.assert_allclose(values[0], exact[:5], rtol=1e-3)
    assert np.linalg.norm(rebuilt[..., 0] - plane) < 1.001 * np.linalg.norm(exact[5:])


@pytest.mark.parametrize("shape", [(30, 50), (50, 30)])
def test_wide_and_tall_images_are_cut_along_their_edges(shape):
    regions = np.zeros(shape, int)
    regions[:12], regions[:12, :10] = 1, 2
    pixels = (60 * regions + np.random.default_rng(0).normal(0, 2, shape))[..., None].astype(np.float32)
    np.testing.assert_array_equal(segments(pixels, SegmentSettings(k=3)), regions)

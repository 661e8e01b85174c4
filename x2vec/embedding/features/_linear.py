"""Principal components as the start of another method."""

from x2vec.core import progress
from x2vec.core.types import RowBlocks
from x2vec.embedding.features import pca
from x2vec.embedding.features.settings import PcaSettings
from x2vec.embedding.result import Embedding


def leading_components(features: RowBlocks, most: int) -> Embedding:
    """Up to `most` components. A lower rank is no news to the user, who did not ask for that many."""
    with progress.silent():
        return pca.fit(features, PcaSettings.parse({"dim": most}))

"""Principal components as the start of another method."""

from x2vec.core import progress
from x2vec.embedding import pca
from x2vec.embedding.result import Embedding
from x2vec.embedding.settings import PcaSettings


def leading_components(features: pca.Rows, most: int) -> Embedding:
    """Up to `most` components. A lower rank is no news to the user, who did not ask for that many."""
    with progress.silent():
        return pca.fit(features, PcaSettings.parse({"dim": most}))

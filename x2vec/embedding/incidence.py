"""Item vectors from an SVD: of the pair counts, or of which basket or customer has which item."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from x2vec.data.sequences import Sequences
from x2vec.embedding import svd
from x2vec.embedding.result import Embedding

if TYPE_CHECKING:
    from x2vec.embedding.basket_settings import ItemSvdSettings


def fit(sequences: Sequences, settings: ItemSvdSettings) -> Embedding:
    """For the matrix "users", each sequence holds all that one customer bought."""
    if settings.matrix == "pairs":
        return svd.fit(sequences, settings)
    entries = np.ones(len(sequences.ids), np.float32), sequences.ids, sequences.offsets
    matrix = sparse.csr_array(sparse.csr_array(entries, (len(sequences), len(sequences.keys))).T)
    matrix.sum_duplicates()
    embedding = svd.factorise(svd.weigh(matrix, settings.weighting, settings.smoothing), settings)
    # The factorisation's outputs belong to the baskets. Two items go together as their own vectors do.
    return replace(embedding, model={"outputs": embedding.vectors})

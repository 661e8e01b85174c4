"""Item vectors from an SVD: of the pair counts, or of which basket or customer has which item."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from x2vec.compute.memory import require_memory
from x2vec.core.errors import UsageError
from x2vec.core.sizes import size_in_bytes, size_text
from x2vec.data.sequences import Sequences
from x2vec.embedding.counts import svd
from x2vec.embedding.result import Embedding

if TYPE_CHECKING:
    from x2vec.embedding.counts.settings import ItemSvdSettings


def fit(sequences: Sequences, settings: ItemSvdSettings) -> Embedding:
    """For the matrix "users", each sequence holds all that one customer bought."""
    if settings.matrix == "pairs":
        return svd.fit(sequences, settings)
    _check_room(sequences, settings)
    entries = np.ones(len(sequences.ids), np.float32), sequences.ids, sequences.offsets
    matrix = sparse.csr_array(sparse.csr_array(entries, (len(sequences), len(sequences.keys))).T)
    matrix.sum_duplicates()
    embedding = svd.factorise(svd.weigh(matrix, settings.weighting, settings.smoothing), settings)
    # The factorisation's outputs belong to the baskets. Two items go together as their own vectors do.
    return replace(embedding, model={"outputs": embedding.vectors})


def _check_room(sequences: Sequences, settings: ItemSvdSettings) -> None:
    """The factorisation holds the matrix and its transpose, and several vectors for every sequence."""
    needed = 32 * len(sequences.ids) + 24 * len(sequences) * (settings.dim + 16)
    what, instead = f"--matrix {settings.matrix}", "Use --matrix pairs, whose size follows the catalogue."
    if settings.memory is not None and needed > size_in_bytes(settings.memory):
        raise UsageError(f"{what} needs about {size_text(needed)}, which is more than --memory. {instead}")
    require_memory(needed, what, instead)

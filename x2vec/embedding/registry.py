"""The methods for each shape of data. A new method is one module and one entry here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from x2vec.core.methods import Method, Methods
from x2vec.core.types import RowBlocks
from x2vec.embedding.counts.settings import ItemSvdSettings, SvdSettings
from x2vec.embedding.features import settings as features
from x2vec.embedding.predictive import settings as predictive
from x2vec.embedding.texts.settings import AverageSettings, TfidfSettings

if TYPE_CHECKING:
    import numpy as np

    Model = Mapping[str, np.ndarray]


class FeatureMethod(Protocol):
    """Each has `fit(features, settings, names) -> Embedding` and `embed`. The others are abilities."""

    def embed(self, model: Model, features: RowBlocks) -> np.ndarray: ...
    def reconstruct(self, model: Model, vectors: np.ndarray) -> np.ndarray: ...
    def residuals(self, model: Model, features: RowBlocks, vectors: np.ndarray | None) -> np.ndarray: ...


_WORD2VEC, _DASK = "x2vec.embedding.predictive.word2vec", ("dask",)

WORD_METHODS = Methods[object](
    {
        "skipgram": Method(predictive.Word2VecSettings, _WORD2VEC, ("dask", "update"), "skipgram"),
        "cbow": Method(predictive.Word2VecSettings, _WORD2VEC, ("dask", "update"), "cbow"),
        "svd": Method(SvdSettings, "x2vec.embedding.counts.svd", ("dask", "update")),
        "subword": Method(predictive.SubwordSettings, "x2vec.embedding.predictive.subword", _DASK),
    }
)
ITEM_METHODS = Methods[object](
    {
        "basket": Method(predictive.BasketSettings, "x2vec.embedding.predictive.basket"),
        "skipgram": Method(predictive.ItemSkipgramSettings, _WORD2VEC, _DASK, "skipgram"),
        "svd": Method(ItemSvdSettings, "x2vec.embedding.counts.incidence", _DASK),
    }
)
DOCUMENT_METHODS = Methods[object](
    {
        "average": Method(AverageSettings, "x2vec.embedding.texts.average", _DASK),
        "tfidf": Method(TfidfSettings, "x2vec.embedding.texts.tfidf"),
    }
)
GRAPH_METHODS = Methods[object](
    {
        "node2vec": Method(predictive.Node2VecSettings, "x2vec.embedding.predictive.walks", _DASK),
        "deepwalk": Method(predictive.DeepWalkSettings, "x2vec.embedding.predictive.walks", _DASK),
    }
)
TABLE_METHODS = Methods[FeatureMethod](
    {
        "pca": Method(
            features.PcaSettings, "x2vec.embedding.features.pca", ("dask", "reconstruct", "residuals")
        ),
        "kernel-pca": Method(features.KernelPcaSettings, "x2vec.embedding.features.kernel_pca"),
        "mds": Method(features.MdsSettings, "x2vec.embedding.features.mds"),
        "isomap": Method(features.IsomapSettings, "x2vec.embedding.features.isomap"),
        "lle": Method(features.LleSettings, "x2vec.embedding.features.lle"),
        "autoencoder": Method(
            features.AutoencoderSettings, "x2vec.embedding.features.autoencoder", ("reconstruct",)
        ),
    }
)
# For images and windows. The options of MDS are about tables of dissimilarities.
ARRAY_METHODS = Methods({name: method for name, method in TABLE_METHODS.items() if name != "mds"})

"""Which methods exist for each kind of space. A new method is one module and one entry here."""

from typing import NamedTuple

from x2vec.core.errors import UsageError, listed, quoted


class Method(NamedTuple):
    settings: str  # a `Settings` class, for `core.lazy.load`
    fit: str  # fit(data, settings) -> Embedding
    spreads: bool = False  # whether it can use a cluster


# The first method of a kind is its default.
METHODS: dict[str, dict[str, Method]] = {
    "words": {
        "skipgram": Method("embedding.settings:Word2VecSettings", "embedding.word2vec:skipgram", True),
        "cbow": Method("embedding.settings:Word2VecSettings", "embedding.word2vec:cbow", True),
        "svd": Method("embedding.settings:SvdSettings", "embedding.svd:fit", True),
        "subword": Method("embedding.subword_settings:SubwordSettings", "embedding.subword:fit", True),
    },
    "items": {
        "basket": Method("embedding.basket_settings:BasketSettings", "embedding.basket:fit"),
        "skipgram": Method(
            "embedding.basket_settings:ItemSkipgramSettings", "embedding.word2vec:skipgram", True
        ),
        "svd": Method("embedding.basket_settings:ItemSvdSettings", "embedding.incidence:fit", True),
    },
    "table": {
        "pca": Method("embedding.settings:PcaSettings", "embedding.pca:fit", True),
        "kernel-pca": Method("embedding.manifold_settings:KernelPcaSettings", "embedding.kernel_pca:fit"),
        "mds": Method("embedding.manifold_settings:MdsSettings", "embedding.mds:fit"),
        "isomap": Method("embedding.manifold_settings:IsomapSettings", "embedding.isomap:fit"),
        "lle": Method("embedding.manifold_settings:LleSettings", "embedding.lle:fit"),
        "autoencoder": Method("embedding.manifold_settings:AutoencoderSettings", "embedding.autoencoder:fit"),
    },
    "documents": {
        "average": Method("embedding.documents_settings:AverageSettings", "embedding.documents:fit", True),
        "tfidf": Method("embedding.documents_settings:TfidfSettings", "embedding.tfidf:fit"),
    },
    "graph": {
        "node2vec": Method("embedding.walks_settings:Node2VecSettings", "embedding.walks:fit", True),
        "deepwalk": Method("embedding.walks_settings:DeepWalkSettings", "embedding.walks:fit", True),
    },
}
# Images and windows are feature matrices too. The options of MDS are about tables of dissimilarities.
METHODS["images"] = METHODS["series"] = {name: m for name, m in METHODS["table"].items() if name != "mds"}


def method_name(kind: str, method: str | None) -> str:
    """`method` if the kind has it, or the kind's default for `None`."""
    if method is None:
        return next(iter(METHODS[kind]))
    if method not in METHODS[kind]:
        raise UsageError(
            f"--method cannot be {quoted(method)} for {kind}. Choose from {listed(METHODS[kind])}."
        )
    return method

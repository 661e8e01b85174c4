"""The types of the options. `make docs` writes this from the settings, so change those."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from numpy.typing import ArrayLike

from x2vec.core.types import Key, Keys, PathLike, Source

ClusterMethod = Literal["kmeans", "gmm", "agglomerative", "spectral", "kernel-kmeans"]
MapMethod = Literal["tsne", "pca", "kernel-pca", "mds", "isomap", "lle", "autoencoder"]
OutlierMethod = Literal["neighbours", "kde", "gmm", "reconstruction"]
PredictMethod = Literal["neighbours", "ridge", "logistic"]


class RunOptions(TypedDict, total=False):
    seed: int | None
    threads: int | None


class ReadOptions(TypedDict, total=False):
    rows: str | None
    delimiter: str | None
    quotes: bool | None
    header: bool | None
    header_row: int | None
    sheet: str | None
    decimal: Literal[".", ","] | None
    missing: Sequence[str] | None
    date_format: str | None
    encoding: str | None


class TextOptions(ReadOptions, total=False):
    pretokenized: bool | None
    text_column: Sequence[str] | str | None
    language: str | None
    keep_case: bool | None
    keep_punctuation: bool | None
    sentences: bool | None
    phrases: bool | None
    phrase_threshold: float | None


class ImportOptions(ReadOptions, total=False):
    file_format: (
        Literal[
            "word2vec",
            "word2vec-binary",
            "glove",
            "npy",
            "npz",
            "parquet",
            "csv",
            "jsonl",
            "projector",
            "fasttext",
        ]
        | None
    )
    key: str | None
    label: str | None
    vector: str | None
    keys: PathLike | None
    limit: int | None
    keep_first: bool | None
    numbers_in_keys: bool | None


class ExportOptions(TypedDict, total=False):
    file_format: (
        Literal["word2vec", "word2vec-binary", "glove", "npy", "npz", "parquet", "csv", "jsonl", "projector"]
        | None
    )
    replace_spaces: str | None


class EmbedOptions(ReadOptions, total=False):
    per: Literal["line", "file"] | None
    key: str | None
    label: str | None
    text_column: Sequence[str] | str | None
    source: str | None
    target: str | None
    weight: str | None
    unweighted: bool | None
    bipartite: bool | None
    comments: bool | None
    array: str | None


class RebuildOptions(EmbedOptions, total=False):
    file_format: (
        Literal[
            "word2vec",
            "word2vec-binary",
            "glove",
            "npy",
            "npz",
            "parquet",
            "csv",
            "jsonl",
            "projector",
            "fasttext",
        ]
        | None
    )
    vector: str | None
    limit: int | None
    keep_first: bool | None
    numbers_in_keys: bool | None


class NewInputOptions(RebuildOptions, total=False):
    keys: PathLike | None


class EvaluateOptions(TypedDict, total=False):
    vocabulary: int | None
    rule: Literal["add", "mul"] | None
    encoding: str | None
    k: int | None


class SimilarOptions(TypedDict, total=False):
    where: str | None
    exact: bool | None
    threshold: float | None
    text: str | None
    minus: Keys | ArrayLike | None


class SimilarManyOptions(TypedDict, total=False):
    where: str | None
    exact: bool | None
    threshold: float | None
    threads: int | None
    scheduler: object


class AnalogyOptions(TypedDict, total=False):
    where: str | None
    exact: bool | None
    rule: Literal["add", "mul"] | None


class RecommendOptions(TypedDict, total=False):
    where: str | None
    text: str | None
    exclude: Keys | None
    user: Key | None
    repeats: bool | None
    explain: bool | None


class CutOptions(TypedDict, total=False):
    threshold: float | None
    max_k: int | None
    compare: str | None


class SegmentOptions(RunOptions, total=False):
    k: int | None
    sigma: float | None
    pixels: int | None


class CooccurrenceOptions(TextOptions, RunOptions, total=False):
    smoothing: float | None
    memory: str | None


class WordOptions(CooccurrenceOptions, total=False):
    method: Literal["skipgram", "cbow", "svd", "subword"] | None
    window: int | None
    negative: int | None
    epochs: int | None
    subsample: float | None
    learning_rate: float | None
    noise_exponent: float | None
    dim: int | None
    min_count: int | None
    weighting: Literal["ppmi", "log", "raw"] | None
    power: float | None
    min_ngram: int | None
    max_ngram: int | None
    force: bool | None
    scheduler: object


class ItemOptions(ReadOptions, RunOptions, total=False):
    method: Literal["basket", "skipgram", "svd"] | None
    mix: bool | None
    dim: int | None
    negative: int | None
    epochs: int | None
    learning_rate: float | None
    noise_exponent: float | None
    regularization: float | None
    memory: str | None
    min_count: int | None
    window: int | None
    subsample: float | None
    matrix: Literal["pairs", "baskets", "users"] | None
    weighting: Literal["ppmi", "log", "raw"] | None
    smoothing: float | None
    power: float | None
    item: str | None
    basket: str | None
    session: str | None
    gap: str | None
    time: str | None
    user: Key | None
    label: str | None
    attributes: Source
    attributes_key: str | None
    fill: bool | None
    keep_returns: bool | None
    per_line: bool | None
    force: bool | None
    scheduler: object


class TableOptions(ReadOptions, RunOptions, total=False):
    method: Literal["pca", "kernel-pca", "mds", "isomap", "lle", "autoencoder"] | None
    dim: int | None
    variance: float | None
    memory: str | None
    kernel: Literal["rbf", "polynomial", "linear"] | None
    gamma: float | None
    degree: int | None
    landmarks: int | None
    scaling: Literal["metric", "classical", "non-metric"] | None
    dissimilarities: bool | None
    weights: Source
    iterations: int | None
    neighbours: int | None
    modified: bool | None
    variational: bool | None
    hidden: int | None
    layers: int | None
    epochs: int | None
    learning_rate: float | None
    key: str | None
    label: str | None
    columns: Sequence[str] | None
    ignore: Sequence[str] | None
    categorical: Sequence[str] | None
    standardize: bool | None
    force: bool | None
    scheduler: object


class DocumentOptions(ReadOptions, RunOptions, total=False):
    method: Literal["average", "tfidf"] | None
    words: str | None
    window: int | None
    learning_rate: float | None
    dim: int | None
    min_count: int | None
    negative: int | None
    epochs: int | None
    subsample: float | None
    noise_exponent: float | None
    per: Literal["line", "file"] | None
    key: str | None
    label: str | None
    tags: str | None
    pretokenized: bool | None
    text_column: Sequence[str] | str | None
    language: str | None
    keep_case: bool | None
    keep_punctuation: bool | None
    phrases: bool | None
    phrase_threshold: float | None
    force: bool | None
    scheduler: object


class GraphOptions(ReadOptions, RunOptions, total=False):
    method: Literal["node2vec", "deepwalk"] | None
    p: float | None
    q: float | None
    dim: int | None
    walks: int | None
    walk_length: int | None
    window: int | None
    negative: int | None
    epochs: int | None
    subsample: float | None
    learning_rate: float | None
    source: str | None
    target: str | None
    weight: str | None
    unweighted: bool | None
    directed: bool | None
    bipartite: bool | None
    comments: bool | None
    force: bool | None
    scheduler: object


class ImageOptions(RunOptions, total=False):
    method: Literal["pca", "kernel-pca", "isomap", "lle", "autoencoder"] | None
    dim: int | None
    variance: float | None
    memory: str | None
    kernel: Literal["rbf", "polynomial", "linear"] | None
    gamma: float | None
    degree: int | None
    landmarks: int | None
    neighbours: int | None
    modified: bool | None
    variational: bool | None
    hidden: int | None
    layers: int | None
    epochs: int | None
    learning_rate: float | None
    size: str | int | tuple[int, int] | None
    grey: bool | None
    array: str | None
    force: bool | None
    scheduler: object


class SeriesOptions(ReadOptions, RunOptions, total=False):
    method: Literal["pca", "kernel-pca", "isomap", "lle", "autoencoder"] | None
    dim: int | None
    variance: float | None
    memory: str | None
    kernel: Literal["rbf", "polynomial", "linear"] | None
    gamma: float | None
    degree: int | None
    landmarks: int | None
    neighbours: int | None
    modified: bool | None
    variational: bool | None
    hidden: int | None
    layers: int | None
    epochs: int | None
    learning_rate: float | None
    time: str | None
    by: str | None
    columns: Sequence[str] | None
    ignore: Sequence[str] | None
    window: int | str | None
    stride: int | str | None
    every: str | None
    max_gap: int | str | None
    close_gaps: bool | None
    shape_only: bool | None
    force: bool | None
    scheduler: object


class UpdateOptions(CooccurrenceOptions, total=False):
    epochs: int | None
    learning_rate: float | None
    item: str | None
    basket: str | None
    session: str | None
    gap: str | None
    time: str | None
    user: Key | None
    label: str | None
    attributes: Source
    attributes_key: str | None
    fill: bool | None
    keep_returns: bool | None
    window: int | None
    negative: int | None
    subsample: float | None
    noise_exponent: float | None
    weighting: Literal["ppmi", "log", "raw"] | None
    power: float | None
    min_ngram: int | None
    max_ngram: int | None
    mix: bool | None
    regularization: float | None
    matrix: Literal["pairs", "baskets", "users"] | None
    per_line: bool | None


class TuneOptions(UpdateOptions, total=False):
    budget: str | None
    trials: int | None
    benchmark: PathLike | None
    dim: int | None
    min_count: int | None


class ClusterOptions(CutOptions, RunOptions, total=False):
    restarts: int | None
    iterations: int | None
    distance: Literal["euclidean", "cosine", "manhattan"] | None
    k: int | Literal["auto"] | None
    covariance: Literal["full", "diag", "tied", "spherical"] | None
    bayesian: bool | None
    regularization: float | None
    tolerance: float | None
    linkage: Literal["ward", "single", "complete", "average", "centroid"] | None
    first_stage: int | None
    graph: Literal["knn", "mutual", "epsilon", "gaussian"] | None
    neighbours: int | None
    epsilon: float | None
    sigma: float | None
    laplacian: Literal["random-walk", "unnormalized"] | None
    landmarks: int | None


class MapOptions(RunOptions, total=False):
    perplexity: float | None
    iterations: int | None
    exaggeration: float | None
    memory: str | None
    kernel: Literal["rbf", "polynomial", "linear"] | None
    gamma: float | None
    degree: int | None
    landmarks: int | None
    scaling: Literal["metric", "classical", "non-metric"] | None
    neighbours: int | None
    modified: bool | None
    variational: bool | None
    hidden: int | None
    layers: int | None
    epochs: int | None
    learning_rate: float | None


class OutlierOptions(RunOptions, total=False):
    neighbours: int | None
    sample: int | None
    share: float | None
    threshold: float | None
    kernel: Literal["gaussian", "box"] | None
    bandwidth: float | Literal["silverman", "cv"] | None
    components: int | None
    covariance: Literal["full", "diag", "tied", "spherical"] | None


class PredictOptions(RunOptions, total=False):
    neighbours: int | None
    weights: Literal["votes", "parzen"] | None
    bandwidth: float | None
    where: str | None
    values: Literal["categories", "numbers"] | None
    penalty: float | None


class PredictNewOptions(NewInputOptions, PredictOptions, total=False):
    pass

"""Cases that learn vectors: from a file to a stored and indexed space, against the peer's vectors alone."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from suite import peers, planted, scores
from suite.case import Case, Job, Peer, Score, flags
from suite.inputs import SPACE, Data, keep, prepare

_FILES = {"text": "text.txt", "documents": "documents.txt", "graph": "graph.txt", "images": "images"}
_WORDS = {"epochs": 3, "subsample": 1e-3, "learning_rate": 0.05}
_ITEMS = {"item": "item", "basket": "basket"}
_WALKS = {"walks": 10, "walk_length": 30, "epochs": 1}
_TRIALS = {"trials": 2, "budget": "1h", "epochs": 2}


def _file(name: str) -> str:
    return _FILES.get(name, f"{name}.csv")


def _vectors(space: Any) -> tuple[list[str], np.ndarray]:
    return space.keys, np.array(space.vectors)


def _keyed(model: Any) -> tuple[list[str], np.ndarray]:
    return model.wv.index_to_key, model.wv.vectors


def _learn(data: Data, store: Any, kind: str, name: str, verb: str = "train", **options: Any) -> Any:
    shape = data.shape(name)
    options = {"dim": shape.dim} | ({"window": shape.width} if kind == "series" else {}) | options
    return getattr(store, verb)(kind, SPACE, data[_file(name)], **options)


def train(
    kind: str, method: str, name: str, peer: Peer | None, score: Score, verb: str = "train", **options: Any
) -> Case:
    options["method"] = method
    sized = {"dim": "{dim}"} | ({"window": "{width}"} if kind == "series" else {})
    return Case(
        f"{verb} {kind} {method}"
        + ", wide" * (name == "wide")
        + f", dim {options.get('dim')}" * ("dim" in options and name != "roll"),
        name,
        f"{verb} {kind} {SPACE} @{_file(name)} {flags(sized | options)}",
        lambda job: _learn(job.data, job.store, kind, name, verb, **options),
        peer,
        score,
        _vectors,
    )


def from_file(modules: str, name: str, learn: Callable[..., Any]) -> Peer:
    """`learn(path, shape, scratch)` returns keys, or None for rows in order, and vectors."""

    def load(job: Job) -> tuple[Any, ...]:
        return job.data[_file(name)], job.data.shape(name), job.out / "sequences.txt"

    return Peer(modules, load, lambda given: learn(*given))


def _gensim_words(path: Path, shape: Any, **settings: Any) -> Any:
    return peers.word2vec(path, vector_size=shape.dim, epochs=3, sample=1e-3, alpha=0.05, **settings)


def _gensim(**settings: Any) -> Peer:
    return from_file("gensim.models", "text", lambda *given: _keyed(_gensim_words(*given[:2], **settings)))


def _ppmi_svd(path: Path, shape: Any, _: Path | None = None) -> tuple[list[str], np.ndarray]:
    import word_peers

    found = word_peers.ppmi_svd(str(path), shape.dim)
    return found["keys"], found["vectors"]


def _sequences(rows: Any, path: Path) -> Path:
    path.write_text("".join(" ".join(map(str, row.tolist())) + "\n" for row in rows))
    return path


def _basket_lines(path: Path, scratch: Path) -> Path:
    import pandas as pd

    events = pd.read_csv(path, engine="pyarrow").sort_values("basket", kind="stable")
    starts = np.flatnonzero(np.diff(events["basket"].to_numpy())) + 1
    return _sequences(np.split(events["item"].to_numpy(), starts), scratch)


def _gensim_items(path: Path, shape: Any, scratch: Path, epochs: int = 5) -> Any:
    settings = {"vector_size": shape.dim, "sg": 1, "alpha": 0.05, "epochs": epochs}
    return peers.word2vec(_basket_lines(path, scratch), **settings)


def _tfidf(path: Path, dim: int) -> Any:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(TfidfVectorizer(sublinear_tf=True, dtype=np.float32), TruncatedSVD(dim))
    return model, model.fit_transform(path.read_text().splitlines())


def _walked(q: float, path: Path, shape: Any, scratch: Path) -> Any:
    walks = peers.walks(np.loadtxt(path, int), _WALKS["walks"], _WALKS["walk_length"], q)
    return _keyed(
        peers.word2vec(_sequences(walks, scratch), vector_size=shape.dim, sg=1, window=10, epochs=1)
    )


def read_table(path: Path) -> np.ndarray:
    import pandas as pd

    return pd.read_csv(path, engine="pyarrow").to_numpy(np.float32)


def _features(kind: str, path: Path, shape: Any, standardize: bool) -> np.ndarray:
    if kind == "images":
        from PIL import Image

        return np.array([np.asarray(Image.open(file)).ravel() for file in sorted(path.iterdir())], np.float32)
    rows = read_table(path)
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0) if standardize else rows
    return np.lib.stride_tricks.sliding_window_view(rows[:, 0], shape.width) if kind == "series" else rows


def reduce(kind: str, method: str, name: str, score: Score) -> Case:
    """Only PCA runs on the large images and series: the other peers would take minutes."""
    flat = method == "pca"

    def learn(path: Path, shape: Any, _: Path) -> tuple[None, np.ndarray]:
        rows = _features(kind, path, shape, name != "roll")
        return None, peers.reduced(method, rows, shape.dim if flat else 2)

    modules = f"{'PIL.Image' if kind == 'images' else 'pandas'} {peers.REDUCERS[method][0]}"
    options = ({} if flat else {"dim": 2}) | ({"standardize": False} if name == "roll" else {})
    case = train(kind, method, name, from_file(modules, name, learn), score, **options)
    return case._replace(only=None if flat or kind == "table" else "small")


def _gensim_update(model: Any, lines: Path) -> Any:
    model.build_vocab(corpus_file=str(lines), update=True)
    model.train(corpus_file=str(lines), total_words=model.corpus_total_words, epochs=model.epochs)
    return _keyed(model)


def update(kind: str, name: str, lines: Callable[[Path, Path], Path], score: Score, epochs: int) -> Case:
    more = f"more-{_file(name)}"
    return Case(
        f"update {kind}",
        name,
        f"update {SPACE} @{more} --epochs {epochs}",
        lambda job: job.space.update(job.data[more], epochs=epochs),
        Peer(
            "gensim.models" + " pandas" * (kind == "items"),
            lambda job: (job.data.load(f"{kind}.gensim"), job.data[more], job.out / "sequences.txt"),
            lambda given: _gensim_update(given[0], lines(*given[1:])),
        ),
        score,
        _vectors,
        kind,
    )


def _rows_of(name: str) -> Score:
    return scores.same_group(lambda data, _: data.planted(name)[1])


_BY_NUMBER = scores.same_group(lambda _, keys: np.array(keys, int) % planted.GROUPS, cosine=True)
_TOPICS = scores.same_group(lambda data, _: data.bags("documents")[1], cosine=True)
_REGIMES = scores.same_group(
    lambda data, _: planted.series(data.shape("series").rows)[1][data.shape("series").width // 2 :]
)
_SKIPGRAM_ITEMS = from_file("gensim.models pandas", "baskets", lambda *given: _keyed(_gensim_items(*given)))
_CURVED = ("kernel-pca", "isomap", "lle", "autoencoder")

prepare("words", partial(_learn, kind="words", name="text", **_WORDS))
prepare("items", partial(_learn, kind="items", name="baskets", **_ITEMS))
prepare("customers", partial(_learn, kind="items", name="baskets", user="basket", **_ITEMS))
prepare("documents", partial(_learn, kind="documents", name="documents", method="tfidf"))
prepare("table", partial(_learn, kind="table", name="table"))
prepare("images", partial(_learn, kind="images", name="images"))
keep("words.gensim", lambda data: _gensim_words(data["text.txt"], data.shape("text"), sg=1))
keep(
    "items.gensim",
    lambda data: _gensim_items(data["baskets.csv"], data.shape("baskets"), data.folder / "sequences.txt"),
)
keep("documents.sklearn", lambda data: _tfidf(data["documents.txt"], data.shape("documents").dim)[0])

CASES = [
    train("words", "skipgram", "text", _gensim(sg=1), scores.ANALOGIES, **_WORDS),
    train("words", "cbow", "text", _gensim(sg=0), scores.ANALOGIES, **_WORDS),
    train("words", "subword", "text", _gensim(sg=1, subwords=True), scores.ANALOGIES, **_WORDS),
    train("words", "svd", "text", from_file("sklearn.utils.extmath", "text", _ppmi_svd), scores.ANALOGIES),
    update("words", "text", lambda path, _: path, scores.ANALOGIES, 3),
    train("words", "skipgram", "text", None, scores.ANALOGIES, "tune", **_TRIALS),
    train(
        "items",
        "basket",
        "baskets",
        # As many passes as its users give it for recommendations.
        from_file("gensim.models pandas", "baskets", lambda *given: _keyed(_gensim_items(*given, 20))),
        _BY_NUMBER,
        **_ITEMS,
    ),
    train("items", "skipgram", "baskets", _SKIPGRAM_ITEMS, _BY_NUMBER, epochs=5, subsample=1e-3, **_ITEMS),
    train(
        "items",
        "svd",
        "baskets",
        from_file(
            "pandas sklearn.utils.extmath",
            "baskets",
            lambda path, shape, scratch: _ppmi_svd(_basket_lines(path, scratch), shape),
        ),
        _BY_NUMBER,
        **_ITEMS,
    ),
    update("items", "baskets", _basket_lines, _BY_NUMBER, 5),
    train("items", "basket", "baskets", None, _BY_NUMBER, "tune", dim=16, **_ITEMS, **_TRIALS)._replace(
        only="small"
    ),
    train(
        "documents",
        "average",
        "documents",
        from_file(
            "gensim.models",
            "documents",
            lambda path, shape, _: (None, peers.doc2vec(path, shape.dim, 20).dv.vectors),
        ),
        _TOPICS,
    ),
    train(
        "documents",
        "tfidf",
        "documents",
        from_file(
            "sklearn.decomposition sklearn.feature_extraction.text sklearn.pipeline",
            "documents",
            lambda path, shape, _: (None, _tfidf(path, shape.dim)[1]),
        ),
        _TOPICS,
    ),
    train(
        "graph",
        "deepwalk",
        "graph",
        from_file("gensim.models", "graph", partial(_walked, 1)),
        _BY_NUMBER,
        **_WALKS,
    ),
    train(
        "graph",
        "node2vec",
        "graph",
        from_file("gensim.models", "graph", partial(_walked, 2)),
        _BY_NUMBER,
        q=2,
        **_WALKS,
    ),
    *(reduce("table", "pca", name, _rows_of(name)) for name in ("table", "wide")),
    *(reduce("table", method, "roll", scores.UNROLLED) for method in (*_CURVED, "mds")),
    *(reduce("images", method, "images", _rows_of("images")) for method in ("pca", *_CURVED)),
    *(reduce("series", method, "series", _REGIMES) for method in ("pca", *_CURVED)),
]

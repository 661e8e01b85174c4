"""Cases that ask a space something."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from suite import peers, planted, scores
from suite.case import Ask, Case, Job, Peer, Score
from suite.inputs import MAKERS, SPACE, Data, keep, numbered, prepare

_ASKS = 200
_WHERE = "price < 5"  # one key in twenty


def prices(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(100, size=count)


def _imported(name: str, data: Data, store: Any) -> None:
    vectors = data.planted(name)[0]
    store.import_vectors(SPACE, (numbered(len(vectors)), vectors), attributes={"price": prices(len(vectors))})


def _keyed_vectors(name: str, data: Data) -> Any:
    from gensim.models import KeyedVectors

    vectors = data.planted(name)[0]
    keyed = KeyedVectors(vectors.shape[1])
    keyed.add_vectors(numbered(len(vectors)), vectors)
    keyed.fill_norms()
    return keyed


def _frame(data: Data, path: Any) -> None:
    import pandas as pd

    count = data.shape("many").rows
    pd.DataFrame({"key": numbered(count), "price": prices(count)}).to_parquet(path)


for _name in "vectors", "many":
    prepare(_name, partial(_imported, _name))
    keep(f"{_name}.gensim", partial(_keyed_vectors, _name))
    keep(f"{_name}.faiss", lambda data, name=_name: peers.tuned_index(data.planted(name)[0]))
MAKERS["many.parquet"] = _frame
MAKERS["keys.txt"] = lambda _, path: path.write_text("\n".join(numbered(1000)))


def kept(modules: str, name: str, call: Callable[..., Any]) -> Peer:
    """A peer that starts from something that it saved."""
    return Peer(modules, lambda job: job.data.load(name), call)


def _rows(name: str, data: Data) -> np.ndarray:
    return np.random.default_rng(0).permutation(data.shape(name).rows)[:_ASKS]


def _keys(name: str, *fields: str) -> Callable[[Data], list[Ask]]:
    """A random key for each field."""
    return lambda data: [
        {field: f"k{(row + 7 * at) % data.shape(name).rows}" for at, field in enumerate(fields)}
        for row in _rows(name, data)
    ]


def _recall(name: str, rows: Callable[[Data], np.ndarray], filtered: bool = False) -> Score:
    """Of a list of keys, or of hits that begin with them, for each row."""

    def of(data: Data, found: Any) -> float:
        vectors, asked = scores.unit(data.planted(name)[0]), rows(data)[:_ASKS]
        truth = scores.nearest(vectors, asked, prices(len(vectors)) < 5 if filtered else None)
        keys = ({hit if isinstance(hit, str) else hit[0] for hit in hits} for hits in found)
        return np.mean(
            [len(own & {f"k{row}" for row in true}) / 10 for own, true in zip(keys, truth, strict=False)]
        )

    return Score("recall", of)


def _pairs(hits: Any) -> list[tuple[str, float]]:
    return [hit[:2] for hit in hits]


def _faiss(name: str, call: Callable[..., Any]) -> Peer:
    def load(job: Job) -> tuple[Any, ...]:
        vectors = np.load(job.data[f"{name}.npy"], mmap_mode="r")
        return job.data.load(f"{name}.faiss"), vectors, np.array(numbered(len(vectors)), object)

    return Peer("faiss", load, lambda loaded, **ask: call(*loaded, **ask))


def _faiss_many(index: Any, vectors: np.ndarray, names: np.ndarray, keys: list[str] | None = None) -> Any:
    asked = vectors if keys is None else vectors[[int(key[1:]) for key in keys]]
    return names[index.search(scores.unit(np.asarray(asked)), 11)[1][:, 1:]]


def _filtering(job: Job) -> tuple[Any, np.ndarray]:
    keyed = job.data.load("many.gensim")
    return keyed, prices(len(keyed))


def _filtered(loaded: Any, key: str) -> list[tuple[str, float]]:
    """Exact, among the keys that pass."""
    keyed, own = loaded[0], loaded[0].get_index(key)
    rows = np.flatnonzero(loaded[1] < 5)
    rows = rows[rows != own]
    found = keyed.vectors[rows] @ keyed.get_vector(key, True) / keyed.norms[rows]
    best = np.argpartition(-found, 10)[:10]
    return [(keyed.index_to_key[rows[at]], float(found[at])) for at in best[np.argsort(-found[best])]]


def similar(name: str) -> list[Case]:
    title = "" if name == "vectors" else ", many keys"
    bulk = _recall(name, lambda _: np.arange(_ASKS))
    return [
        ask(
            "similar",
            name,
            "{key}",
            lambda job, key: job.space.similar(key),
            kept("gensim.models", f"{name}.gensim", lambda keyed, key: keyed.most_similar(key)),
            _keys(name, "key"),
            _recall(name, partial(_rows, name)),
            _pairs,
        )._replace(name=f"similar{title}"),
        ask(
            "similar_many",
            name,
            "",
            lambda job, keys: job.space.similar_many(keys),
            _faiss(name, _faiss_many),
            lambda _: [{"keys": numbered(1000)}],
            bulk,
            lambda found: found.keys,
        )._replace(
            name=f"similar, 1,000 at once{title}", cli=f"similar {SPACE} --from @keys.txt -o {{out}}/o.csv"
        ),
    ]


def ask(route: str, name: str, words: str | None, python: Any, peer: Any, asks: Any, *judged: Any) -> Case:
    """A question that has the same name in Python, on the command line and over HTTP."""
    cli = None if words is None else f"{route} {SPACE} {words}"
    space = {"text": "words", "baskets": "items"}.get(name, name)
    return Case(route, name, cli, python, peer, *judged, space=space, http=route, asks=asks)


def _carts(data: Data) -> np.ndarray:
    """New baskets of items that are common enough to be known. The last item of each is hidden."""
    counts, baskets = np.bincount(data.bags("baskets")[0].ravel()), data.bags("baskets", 2)[0][:, :4]
    usable = (counts[baskets] >= 8).all(axis=1) & (baskets[:, :3] != baskets[:, 3:]).all(axis=1)
    return baskets[usable][:1000].astype(str)


def _hit_rate(data: Data, found: Any) -> float:
    return np.mean([cart[-1] in dict(hits) for cart, hits in zip(_carts(data), found, strict=True)])


def _analogies(data: Data) -> np.ndarray:
    counts = dict(zip(*np.unique(data["text.txt"].read_text().split(), return_counts=True), strict=True))
    return np.array(
        [row for row in planted.analogies(data.side()) if all(counts.get(w, 0) >= 5 for w in row)]
    )[:_ASKS]


_SQL = "SELECT price, count(*) AS keys, min(key) AS first FROM {} GROUP BY price ORDER BY price"
_FRAME = Peer("pandas", lambda job: sys.modules["pandas"].read_parquet(job.data["many.parquet"]), id)

CASES = [
    *similar("vectors"),
    *similar("many"),
    ask(
        "similar",
        "many",
        f"{{key}} --where '{_WHERE}'",
        lambda job, key: job.space.similar(key, where=_WHERE),
        Peer("gensim.models", _filtering, _filtered),
        _keys("many", "key"),
        _recall("many", partial(_rows, "many"), filtered=True),
        _pairs,
    )._replace(name="similar, filtered", body={"where": _WHERE}),
    Case(
        "similar, all keys",
        "vectors",
        f"similar {SPACE} --all -o {{out}}/o.parquet",
        lambda job: job.space.similar_many(),
        _faiss("vectors", _faiss_many),
        _recall("vectors", lambda _: np.arange(_ASKS)),
        lambda found: found.keys,
        "vectors",
    ),
    ask(
        "similarity",
        "vectors",
        "{first} {second}",
        lambda job, first, second: job.space.similarity(first, second),
        kept("gensim.models", "vectors.gensim", lambda keyed, first, second: keyed.similarity(first, second)),
        _keys("vectors", "first", "second"),
        Score("mean cosine", lambda _, found: np.mean(found)),
        float,
    ),
    ask(
        "analogy",
        "text",
        "{a} {b} {c}",
        lambda job, a, b, c: job.space.analogy(a, b, c),
        kept("gensim.models", "words.gensim", lambda model, a, b, c: model.wv.most_similar([b, c], [a])),
        lambda data: [dict(zip("abc", row, strict=False)) for row in _analogies(data).tolist()],
        Score("right", lambda data, found: np.mean(_analogies(data)[:, 3] == [hits[0][0] for hits in found])),
        _pairs,
    ),
    ask(
        "recommend",
        "baskets",
        "{keys[0]} {keys[1]} {keys[2]}",
        lambda job, keys: job.space.recommend(keys),
        kept("gensim.models", "items.gensim", lambda model, keys: model.predict_output_word(keys)),
        lambda data: [{"keys": cart[:3]} for cart in _carts(data).tolist()],
        Score("hit rate", _hit_rate),
        _pairs,
    ),
    ask(
        "find",
        "many",
        "{text}",
        lambda job, text: job.space.find(text),
        _FRAME._replace(
            call=lambda frame, text: frame.key[frame.key.str.contains(text, False, regex=False)][:20].tolist()
        ),
        lambda _: [{"text": str(number)} for number in range(100, 130)],
        Score(
            "keys found",
            lambda _, found: np.mean(found if isinstance(found[0], int) else list(map(len, found))),
        ),
        len,
    ),
    ask(
        "vectors",
        "vectors",
        None,
        lambda job, key: job.space[key],
        kept("gensim.models", "vectors.gensim", lambda keyed, key: keyed[key]),
        _keys("vectors", "key"),
    )._replace(name="vector of a key"),
    ask(
        "attributes",
        "many",
        None,
        lambda job, key: job.space.attributes([key]),
        Peer(
            "pandas",
            lambda job: _FRAME.load(job).set_index("key"),
            lambda frame, key: frame.loc[[key]].to_dict(),
        ),
        _keys("many", "key"),
    )._replace(name="attributes of a key"),
    Case(
        "sql",
        "many",
        f"sql '{_SQL.format(SPACE)}'",
        lambda job: job.store.sql(_SQL.format(SPACE)),
        Peer(
            "duckdb pyarrow",
            lambda job: _SQL.format(f"'{job.data['many.parquet']}'"),
            lambda query: sys.modules["duckdb"].connect().sql(query).to_arrow_table(),
        ),
        space="many",
        wraps_peer=True,
    ),
]

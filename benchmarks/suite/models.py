"""Cases that put a stored model to new inputs: embedding and evaluating."""

from collections.abc import Callable
from typing import Any

from suite.case import Ask, Case, Job, Peer, Score
from suite.inputs import SPACE, Data, keep, numbered
from suite.queries import ask, kept
from suite.training import read_table

_BATCH = 100


def _pca(data: Data) -> Any:
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), PCA(data.shape("table").dim)).fit(data.load("table.npy"))


def _new_rows(data: Data) -> list[Ask]:
    rows, names = data.planted("table")[0].astype(float).round(4), numbered(data.shape("table").width, "x")
    batches = rows[: 10 * _BATCH].reshape(10, _BATCH, -1).tolist()
    return [{"rows": [dict(zip(names, row, strict=True)) for row in batch]} for batch in batches]


def _embed_file(name: str, file: str, modules: str, call: Callable[..., Any]) -> Case:
    def load(job: Job) -> tuple[Any, Any]:
        return job.data.load(f"{name}.sklearn"), job.data[file]

    return Case(
        f"embed {name}",
        name,
        f"embed {SPACE} @{file} -o {{out}}/o.parquet",
        lambda job: job.space.embed(job.data[file]),
        Peer(modules, load, lambda loaded: loaded[0].transform(call(loaded[1]))),
        space=name,
    )


keep("table.sklearn", _pca)

CASES = [
    _embed_file("table", "table.csv", "pandas sklearn.pipeline", read_table),
    _embed_file(
        "documents", "more-documents.txt", "sklearn.pipeline", lambda path: path.read_text().splitlines()
    ),
    ask(
        "embed",
        "table",
        None,
        None,
        kept(
            "sklearn.pipeline",
            "table.sklearn",
            lambda model, rows: model.transform([[*row.values()] for row in rows]),
        ),
        _new_rows,
    )._replace(name=f"embed {_BATCH} rows"),
    Case(
        "evaluate words",
        "text",
        f"evaluate {SPACE} @analogies.txt",
        lambda job: job.space.evaluate(job.data["analogies.txt"]),
        Peer(
            "gensim.models",
            lambda job: (job.data.load("words.gensim").wv, job.data["analogies.txt"]),
            lambda loaded: loaded[0].evaluate_word_analogies(loaded[1])[0],
        ),
        Score("analogies", lambda _, found: found),
        lambda rows: rows[-1]["score"],
        "words",
    ),
    Case(
        "evaluate items",
        "baskets",
        f"evaluate {SPACE}",
        lambda job: job.space.evaluate(),
        space="items",
        only="small",
    ),
]

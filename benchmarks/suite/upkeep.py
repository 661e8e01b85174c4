"""Cases that bring vectors in and out, index them, change them and look after the store."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from suite import peers, scores
from suite.case import Ask, Case, Job, Peer
from suite.inputs import MAKERS, SPACE, Data, numbered, prepare
from suite.queries import prices

_EDITS = 10


def _save(keyed: Any, path: Path) -> None:
    """As users of gensim write each format."""
    if path.suffix == ".parquet":
        import pyarrow as pa
        from pyarrow import parquet

        vectors = pa.FixedSizeListArray.from_arrays(keyed.vectors.ravel(), keyed.vector_size)
        parquet.write_table(
            pa.table({"key": keyed.index_to_key, "vector": vectors}), path, use_dictionary=False
        )
    else:
        keyed.save_word2vec_format(str(path), binary=path.suffix == ".bin")


def _indexed(vectors: np.ndarray, out: Path, kind: str = "auto") -> None:
    sys.modules["faiss"].write_index(peers.tuned_index(vectors, kind), str(out / "index"))


def _import(path: Path, out: Path) -> None:
    if path.suffix == ".npy":
        vectors = np.load(path)
    elif path.suffix == ".parquet":
        table = sys.modules["pyarrow.parquet"].read_table(path)
        vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    else:
        reader = sys.modules["gensim.models"].KeyedVectors
        vectors = reader.load_word2vec_format(path, binary=path.suffix == ".bin").vectors
    _indexed(vectors, out)


def importing(file: str, modules: str) -> Case:
    """The peer too reads the file, and builds, tunes and saves an index."""
    return Case(
        f"import {Path(file).suffix[1:]}",
        Path(file).stem,
        f"import {SPACE} @{file}",
        lambda job: job.store.import_vectors(SPACE, job.data[file]),
        Peer(f"{modules} faiss", lambda job: (job.data[file], job.out), lambda given: _import(*given)),
    )


def exporting(suffix: str, modules: str) -> Case:
    return Case(
        f"export {suffix}",
        "vectors",
        f"export {SPACE} {{out}}/o.{suffix}",
        lambda job: job.space.export(job.out / f"o.{suffix}"),
        Peer(
            f"gensim.models {modules}",
            lambda job: (job.data.load("vectors.gensim"), job.out / f"o.{suffix}"),
            lambda given: _save(*given),
        ),
        space="vectors",
    )


def indexing(kind: str, name: str, peer: Peer | None = None) -> Case:
    def load(job: Job) -> tuple[np.ndarray, Path]:
        return job.data.load(f"{name}.npy"), job.out

    return Case(
        f"index {kind}",
        name,
        f"index {SPACE} --kind {kind}",
        lambda job: job.space.build_index(kind),
        peer or Peer("faiss", load, lambda given: _indexed(*given, kind)),
        space=name,
        wraps_peer=True,
    )


def _additions(data: Data) -> list[Ask]:
    rows = data.planted("vectors")[0][:100].reshape(_EDITS, 10, -1) + 1
    return [{"keys": numbered(10, f"new{at}-"), "vectors": some} for at, some in enumerate(rows.tolist())]


def _editing(edit: Callable[..., object]) -> Peer:
    """A FAISS index that is saved after each change."""

    def call(loaded: Any, **ask: Any) -> None:
        edit(loaded[0], **ask)
        sys.modules["faiss"].write_index(*loaded)

    return Peer("faiss", lambda job: (job.data.load("vectors.faiss"), str(job.out / "index")), call)


def _new_prices(data: Data, path: Path) -> None:
    count = data.shape("many").rows
    lines = (f"{key},{price + 1}\n" for key, price in zip(numbered(count), prices(count), strict=True))
    path.write_text("key,price\n" + "".join(list(lines)[::2]))


def _refresh_prices(job: Job) -> None:
    import pandas as pd

    frame = pd.read_parquet(job.data["many.parquet"]).set_index("key")
    frame.update(pd.read_csv(job.data["prices.csv"], engine="pyarrow").set_index("key"))
    frame.to_parquet(job.out / "o.parquet")


def _edited(data: Data, store: Any) -> None:
    vectors = data.planted("vectors")[0]
    store.import_vectors(SPACE, (numbered(len(vectors)), vectors)).add(*_additions(data)[0].values())


def plain(cli: str, python: Callable[[Job], object]) -> Case:
    """Upkeep that no peer has."""
    return Case(cli.split()[0], "vectors", cli, python, space="edited")


for _suffix in "txt", "bin", "parquet":
    MAKERS[f"vectors.{_suffix}"] = lambda data, path: _save(data.load("vectors.gensim"), path)
MAKERS["prices.csv"] = _new_prices
MAKERS["new.npz"] = lambda data, path: np.savez(path, **_additions(data)[0])
prepare("edited", _edited)

CASES = [
    importing("vectors.txt", "gensim.models"),
    importing("vectors.bin", "gensim.models"),
    importing("vectors.parquet", "pyarrow.parquet"),
    importing("many.npy", "numpy"),
    exporting("txt", ""),
    exporting("bin", ""),
    exporting("parquet", "pyarrow.parquet"),
    *(indexing(kind, "vectors") for kind in ("flat", "hnsw", "lsh")),
    indexing("ivf", "many"),
    indexing(
        "kdtree",
        "vectors",
        Peer(
            "scipy.spatial",
            lambda job: job.data.load("vectors.npy"),
            lambda vectors: sys.modules["scipy.spatial"].KDTree(scores.unit(vectors)),
        ),
    )._replace(only="small"),  # a tree takes up to 32 dimensions
    Case(
        "add",
        "vectors",
        f"add {SPACE} @new.npz",
        lambda job, keys, vectors: job.space.add(keys, vectors),
        _editing(lambda index, keys, vectors: index.add(scores.unit(np.float32(vectors)))),
        space="vectors",
        http="add",
        asks=_additions,
    ),
    Case(
        "remove",
        "vectors",
        f"remove {SPACE} {{keys[0]}}",
        lambda job, keys: job.space.remove(keys),
        _editing(lambda index, keys: index.remove_ids(np.array([int(key[1:]) for key in keys]))),
        space="vectors",
        http="remove",
        asks=lambda _: [{"keys": [key]} for key in numbered(_EDITS)],
    ),
    Case(
        "attributes",
        "many",
        f"attributes {SPACE} @prices.csv",
        lambda job: job.space.set_attributes(job.data["prices.csv"]),
        Peer("pandas", lambda job: job, _refresh_prices),
        space="many",
    ),
    Case(
        "filter",
        "baskets",
        f"filter {SPACE} 'count > 9'",
        lambda job: job.space.set_default_filter("count > 9"),
        space="items",
    ),
    Case(
        "forget",
        "baskets",
        f"forget {SPACE} {{users[0]}}",
        lambda job, users: job.space.forget(users),
        space="customers",
        http="forget",
        asks=lambda _: [{"users": [str(basket)]} for basket in range(_EDITS)],
    ),
    plain("list", lambda job: job.store.spaces()),
    plain(f"info {SPACE}", lambda job: job.space.info()),
    plain(f"versions {SPACE}", lambda job: job.space.versions()),
    plain(f"diff {SPACE}", lambda job: job.space.diff()),
    plain(f"rollback {SPACE}", lambda job: job.space.rollback()),
    plain("backup {out}/copy", lambda job: job.store.backup(job.out / "copy")),
    plain(f"compact {SPACE}", lambda job: job.store.compact(SPACE)),
    plain(f"check {SPACE}", lambda job: job.store.check(SPACE)),
    plain(f"drop {SPACE}", lambda job: job.store.drop(SPACE)),
    Case("completion", "samples", "completion bash", None),
    Case("demo", "samples", "demo", None),
]

"""Training on more data, more cores and more machines.

python benchmarks/scale.py memory train words w big.txt --epochs 5    any x2vec command: time and memory
python benchmarks/scale.py table big.parquet                          writes 2 GB of random numbers
python benchmarks/scale.py cores CORPUS.txt --analogies FILE [--threads 1 2 16]
python benchmarks/scale.py cluster CORPUS.txt --analogies FILE [--workers 4]

Private memory is the peak of the process's RssAnon (Linux), sampled every 10 ms. It leaves out mapped files,
which the system takes back when it needs to.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
from harness import X2VEC, plain_environment, report, timed

import x2vec

SAME = {"epochs": 5, "subsample": 1e-3, "learning_rate": 0.025}  # gensim's defaults


def memory(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory(dir=".") as store:
        started, peak = time.perf_counter(), 0
        environment = plain_environment(X2VEC_STORE=store)
        process = subprocess.Popen([*X2VEC, *arguments], env=environment, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        if process.returncode:
            sys.exit(process.returncode)
        keys = sum(len(space) for name in x2vec.open(store) for space in [x2vec.open(store)[name]])
        stored = sum(path.stat().st_size for path in Path(store).rglob("*") if path.is_file())
    report(" ".join(arguments), seconds, keys=keys, private_mb=peak * 1024 // 10**6, store_mb=stored // 10**6)


def table(path: str, rows: int = 1_300_000, columns: int = 200) -> None:
    """Ten hidden factors and noise, as float64."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    random, step = np.random.default_rng(0), 50_000
    schema = pa.schema({f"x{number}": pa.float64() for number in range(columns)})
    loadings = random.normal(size=(columns, 10))
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for _ in range(rows // step):
            values = loadings @ random.normal(size=(10, step)) + random.normal(size=(columns, step))
            writer.write_table(pa.table(list(values), schema=schema))


def cores(store: x2vec.Store, arguments: argparse.Namespace) -> None:
    """From arrays to arrays, so without reading or indexing."""
    from x2vec.data.text.read import read_text
    from x2vec.data.text.settings import TextSettings
    from x2vec.embedding.predictive.settings import Word2VecSettings
    from x2vec.embedding.predictive.word2vec import skipgram

    text = read_text(arguments.corpus, TextSettings(), 5)
    skipgram(text, Word2VecSettings(epochs=1))  # so that the kernels are compiled
    for threads in arguments.threads:
        seconds, learnt = timed(partial(skipgram, text, Word2VecSettings.parse(SAME | {"threads": threads})))
        space = store.import_vectors("w", (text.keys, learnt.vectors))
        rate, score = SAME["epochs"] * len(text.ids) / seconds / 1e6, analogies(space, arguments)
        report(f"skip-gram on {threads} threads", seconds, million_tokens_a_second=rate, analogies=score)


def analogies(space: x2vec.Space, arguments: argparse.Namespace) -> float:
    return space.evaluate(arguments.analogies)[-1]["score"]


def cluster(store: x2vec.Store, arguments: argparse.Namespace) -> None:
    """Worker processes of one thread each, on this machine: a test of accuracy, and not of speed."""
    from distributed import Client

    from x2vec.compute._dask import local_cluster

    def pair(job: str, options: dict[str, object], kill_after: float | None = None) -> None:
        alone, here = timed(partial(store.train_words, "here", arguments.corpus, **options))
        if kill_after:
            threading.Timer(
                kill_after, os.kill, (min(client.run(os.getpid).values()), signal.SIGKILL)
            ).start()
        seconds, there = timed(
            partial(store.train_words, "there", arguments.corpus, scheduler=client, **options)
        )
        scores = {"analogies": analogies(there, arguments), "on_one_machine": analogies(here, arguments)}
        report(job, seconds, alone, **scores, same_vectors=np.array_equal(here.vectors, there.vectors))
        for name in list(store):  # or the next would be turned to match these
            store.drop(name)

    jobs = {
        "svd": ("PPMI and SVD", {"method": "svd"}),
        "same": ("skip-gram, gensim's settings", SAME),
        "defaults": ("skip-gram, our defaults, one worker killed", {}, 15.0),
        "cbow": ("CBOW, our defaults", {"method": "cbow"}),
    }
    workers = arguments.workers
    with local_cluster(workers, workers) as started, Client(started, set_as_default=False) as client:
        for name in arguments.only or jobs:
            pair(*jobs[name])


def main() -> None:
    if sys.argv[1:2] == ["memory"]:
        return memory(sys.argv[2:])
    if sys.argv[1:2] == ["table"]:
        return table(sys.argv[2])
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["memory", "table", "cores", "cluster"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--analogies", type=Path, required=True)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2, 16])
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--only", nargs="+", choices=["svd", "same", "defaults", "cbow"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (cores if arguments.job == "cores" else cluster)(x2vec.open(folder), arguments)


if __name__ == "__main__":
    main()

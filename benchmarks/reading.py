"""Reading text, raw against pretokenized, and exchanging vectors against gensim.

python benchmarks/reading.py CORPUS... [--rows 400000]     (any text files, plain or compressed)
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import report, run, run_ours, timed

from x2vec.data.sources import open_bytes
from x2vec.data.text.read import read_text
from x2vec.data.text.settings import TextSettings
from x2vec.data.vectors.read import read_vectors
from x2vec.data.vectors.settings import ExportSettings, ImportSettings
from x2vec.data.vectors.write import write_vectors

DIM = 100
REPEATS = 3

PEER = """
import sys, time
from gensim.models import KeyedVectors
started = time.perf_counter()
KeyedVectors.load_word2vec_format(sys.argv[1])
print(time.perf_counter() - started)
"""


def time_reading(path: Path, **options: bool) -> tuple[float, int]:
    seconds, found = timed(partial(read_text, path, TextSettings.parse(options), min_count=1), REPEATS)
    return seconds, len(found.ids)


def compare_readings(path: Path, scratch: Path) -> None:
    """The peer of each row is our own reading of the same file with --pretokenized."""
    split, _ = time_reading(path, pretokenized=True)
    with open_bytes(path) as stream:
        (one_line := scratch / "one-line.txt").write_bytes(stream.read().replace(b"\n", b" "))
    for job, source, phrases in (
        ("raw", path, False),
        ("one line", one_line, False),
        ("phrases", path, True),
    ):
        seconds, tokens = time_reading(source, phrases=phrases)
        report(f"{path.name}, {job}", seconds, split, million_tokens_a_second=tokens / seconds / 1e6)


def compare_imports(rows: int, scratch: Path) -> None:
    """Ours is the whole process, stored and indexed; the peer's is its loading call alone."""
    random = np.random.default_rng(0)
    centres = random.normal(0, 0.3, (1000, DIM))
    matrix = (centres[random.integers(0, len(centres), rows)] + random.normal(0, 0.2, (rows, DIM))).round(6)
    vectors = read_vectors(([f"word{row}" for row in range(rows)], matrix), ImportSettings())
    for suffix in ("bin", "parquet", "txt"):
        path = scratch / f"vectors.{suffix}"
        writing, _ = timed(partial(write_vectors, path, vectors, ExportSettings()))
        reading, found = timed(partial(read_vectors, path, ImportSettings()))
        report(f"write .{suffix}", writing)
        report(f"read .{suffix}", reading, exact=np.array_equal(found.vectors, vectors.vectors))
    ours = run_ours(["import", "vectors", path], repeats=2)
    peer = float(run([sys.executable, "-c", PEER, path]).output)
    report(f"import {rows:,} x {DIM} text", ours.seconds, peer, peak_mb=round(ours.peak_mb))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", type=Path)
    parser.add_argument("--rows", type=int, default=400_000, help="vectors to exchange; 0 for none")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for path in arguments.corpora:
            compare_readings(path, Path(scratch))
        if arguments.rows:
            compare_imports(arguments.rows, Path(scratch))


if __name__ == "__main__":
    main()

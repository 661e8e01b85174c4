"""Reading real text, raw against pretokenized.

python benchmarks/reading.py CORPUS...     (any text files, plain or compressed)
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from harness import report, timed

from x2vec.data.sources import open_bytes
from x2vec.data.text.read import read_text
from x2vec.data.text.settings import TextSettings

REPEATS = 3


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for path in arguments.corpora:
            compare_readings(path, Path(scratch))


if __name__ == "__main__":
    main()

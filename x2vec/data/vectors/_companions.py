"""The second file of formats whose first holds numbers alone: NumPy's keys and Projector's metadata."""

from pathlib import Path

import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError
from x2vec.data.sources import COMPRESSIONS, display_name, open_text

_ENDINGS = {"npy": ".keys.txt", "projector": ".metadata.tsv"}


def companion_path(path: Path, file_format: str) -> Path:
    """`wiki.keys.txt` for `wiki.npy`, and `wiki.metadata.tsv` for `wiki.tsv`."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return plain.with_name(plain.stem + _ENDINGS[file_format])


def read_companion(path: Path, file_format: str, encoding: str) -> tuple[pa.Array, pa.Array | None]:
    """The keys, and any labels. Projector's metadata has a header only if it has several columns."""
    with open_text(path, encoding) as text:
        lines = text.read().rstrip("\n").split("\n")
    if file_format != "projector" or "\t" not in lines[0]:
        return from_texts(lines), None
    names, *rows = (line.split("\t") for line in lines)
    for number, row in enumerate(rows, 2):
        if len(row) != len(names):
            raise DataError(
                f"{display_name(path)}, line {number:,}: {len(row)} cells under {len(names)} names."
            )
    labels = from_texts([row[1] or None for row in rows]) if names[1] == "label" else None
    return from_texts([row[0] for row in rows]), labels

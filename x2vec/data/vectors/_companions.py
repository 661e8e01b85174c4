"""The second file of formats whose first holds numbers alone: NumPy's keys and Projector's metadata."""

from pathlib import Path

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError
from x2vec.core.progress import notice
from x2vec.data.sources import COMPRESSIONS, display_name, open_text
from x2vec.data.tables.settings import TableSettings
from x2vec.data.vectors.settings import ImportSettings
from x2vec.data.vectors.vector_set import VectorSet

_ENDINGS = {"npy": ".keys.txt", "projector": ".metadata.tsv"}


def companion_path(path: Path, file_format: str) -> Path:
    """`wiki.keys.txt` for `wiki.npy`, and `wiki.metadata.tsv` for `wiki.tsv`."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return plain.with_name(plain.stem + _ENDINGS[file_format])


def with_companion(found: VectorSet, path: Path, file_format: str, settings: ImportSettings) -> VectorSet:
    """`found` with the keys in that file, and any labels and columns."""
    with open_text(path, settings.encoding) as text:
        lines = text.read().rstrip("\n").split("\n")
    is_projector, count = file_format == "projector", len(found.vectors)
    labels = attributes = None
    if is_projector and "\t" in lines[0]:  # Projector's metadata has a header only if it has several columns
        from x2vec.data.tables.read import read_table

        table = read_table(
            path,
            TableSettings.parse(
                {"delimiter": "\t", "quotes": False, "header_row": 1, "encoding": settings.encoding}
            ),
        )
        lines, others = [line.partition("\t")[0] for line in lines[1:]], table.names[1:]
        labels = table.column(others.pop(0)).verbatim()[:count] if others[:1] == ["label"] else None
        attributes = table.typed(others)[:count] if others else None
    if len(lines) != count and not (settings.limit and settings.limit <= count < len(lines)):
        raise DataError(f"{display_name(path)} has {len(lines):,} keys for {count:,} vectors.")
    names = from_texts(lines[:count])
    distinct = len(names.unique())
    are_classes = distinct <= count / 2 if settings.keep_first else distinct < count
    if is_projector and labels is None and are_classes:
        notice(f"The names in {display_name(path)} repeat, so they are labels, and the keys are row numbers.")
        return found._replace(labels=names, attributes=attributes)
    return found._replace(keys=names, labels=labels, attributes=attributes)

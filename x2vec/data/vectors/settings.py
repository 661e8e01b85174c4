"""The options of importing and exporting vectors."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from x2vec.core.settings import Settings
from x2vec.data.tables.settings import TableSettings

Writable = Literal[
    "word2vec", "word2vec-binary", "glove", "npy", "npz", "parquet", "csv", "jsonl", "projector"
]
Readable = Literal[Writable, "fasttext"]
TYPED_SUFFIXES = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}


class ImportSettings(TableSettings):
    file_format: Readable | None = Field(
        default=None, description="The file's format. By default its suffix and first bytes tell."
    )
    key: str | None = Field(default=None, description="A table's column of keys.")
    label: str | None = Field(default=None, description="A table's column of display names.")
    vector: str | None = Field(
        default=None,
        description="A table's column of vectors, or a pattern such as 'dim_*' for one column a value.",
    )
    keys: Path | None = Field(
        default=None, description="A file with one key a line, for vectors that have none."
    )
    limit: int | None = Field(
        default=None, ge=1, description="Import only this many vectors, from the start."
    )
    keep_first: bool = Field(default=False, description="Where a key repeats, keep its first vector.")
    numbers_in_keys: bool = Field(
        default=False, description="In text formats, take a line's surplus numbers as the end of its key."
    )


class ExportSettings(Settings):
    file_format: Writable | None = Field(
        default=None, description="The file's format. By default its suffix tells."
    )
    replace_spaces: str | None = Field(
        default=None,
        pattern=r"^\S+$",
        description="Write this, such as _, for each space in a key: word2vec and GloVe cannot hold them.",
    )

"""The options that say what a document is."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from x2vec.core.options import flag
from x2vec.data.text.settings import TextSettings

# How words are spelt is settled by training.
SPELLING = ("pretokenized", "language", "keep_case", "keep_punctuation", "phrases", "phrase_threshold")


class DocumentSettings(TextSettings):
    sentences: ClassVar[bool] = False  # type: ignore[misc]  # no option here: it would cut documents apart

    per: Literal["line", "file"] | None = Field(
        None,
        description="What a document is in plain text. Default: line for one file, and file for several.",
    )
    key: str | None = Field(
        None, description="The column of keys. Default: a frame's index, or row numbers from 0."
    )
    label: str | None = Field(
        None, description="The column of display names. Default: the text's first words."
    )
    tags: str | None = Field(None, description="The column of tags, between commas, semicolons or bars.")

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        for name in ("key", "label", "tags"):
            if self.text_column is None and getattr(self, name) is not None:
                raise ValueError(f"{flag(name)} is for tables: name the text's column with --text-column")
        if self.text_column is not None and self.per is not None:
            raise ValueError("--per is for plain text: in a table, each row is a document")
        return self

"""How text becomes tokens."""

import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from x2vec.core.options import flag, several
from x2vec.data.settings import SourceSettings
from x2vec.data.tables.settings import TableSettings


def table_options(settings: TableSettings) -> list[str]:
    """The options that only a table could use, among those that differ from their defaults."""
    fields = TableSettings.model_fields.items()
    return [
        n for n, f in fields if n not in SourceSettings.model_fields and getattr(settings, n) != f.default
    ]


class TextSettings(TableSettings):
    pretokenized: bool = Field(default=False, description="Split at spaces and change nothing else.")
    text_column: tuple[str, ...] | str | None = Field(
        default=None,
        description="Read this column of a table, a text to each row. Repeat it to join columns.",
    )
    language: str | None = Field(
        default=None,
        description="The text's language, such as en or tr. Turkish and Azerbaijani, which have their own "
        "lower case, are recognised by default.",
    )
    keep_case: bool = Field(default=False, description="Do not lower-case.")
    keep_punctuation: bool = Field(
        default=False, description="Make each punctuation mark and symbol a token."
    )
    sentences: bool = Field(
        default=False, description="End a sequence with each sentence, as well as each line."
    )
    phrases: bool = Field(
        default=False, description="Join pairs of words that belong together, such as new_york."
    )
    phrase_threshold: float = Field(
        default=10.0, gt=0, description="The score a pair needs under --phrases. Higher gives fewer phrases."
    )

    @field_validator("text_column", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return names[0] if isinstance(names, list | tuple) and len(names) == 1 else names or None

    @field_validator("language")
    @classmethod
    def _language_code(cls, tag: str) -> str:
        if not re.fullmatch(r"[a-zA-Z]{2}([-_]\w+)*", tag):
            raise ValueError("it should be a code of two letters (ISO 639-1), such as en or tr")
        return tag[:2].lower()

    @property
    def text_columns(self) -> list[str]:
        return list(dict.fromkeys(several(self.text_column or ())))

    @model_validator(mode="after")
    def _all_used(self) -> Self:
        for name in ("keep_case", "keep_punctuation", "sentences"):
            if self.pretokenized and getattr(self, name):
                raise ValueError(f"{flag(name)} is for raw text: --pretokenized only splits at spaces")
        if self.text_column is None and (unused := table_options(self)):
            raise ValueError(f"{flag(unused[0])} is for tables: name the text's column with --text-column")
        if not self.phrases and self.phrase_threshold != type(self).model_fields["phrase_threshold"].default:
            raise ValueError("--phrase-threshold needs --phrases")
        return self

"""The options that settle what a table's file leaves open."""

from typing import Literal

from pydantic import Field, field_validator

from x2vec.data.settings import SourceSettings

DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
TIME_UNITS = {"days": 86_400_000_000, "seconds": 1_000_000, "milliseconds": 1_000, "excel": 86_400_000_000}


class TableSettings(SourceSettings):
    rows: str | None = Field(None, description='Use only the rows that pass this filter: "Quantity > 0".')
    delimiter: str | None = Field(
        None, description="The character between fields, or tab. By default it is found from the file."
    )
    quotes: bool = Field(True, description="Whether double quotes enclose fields, or are ordinary text.")
    header: bool = Field(True, description="Whether a row names the columns. If not: column1, column2, ...")
    header_row: int | None = Field(
        None, ge=1, description="The line that names the columns, from 1. By default titles are skipped."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook, or the table of a DuckDB file.")
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, where numbers such as 1,234 leave it open."
    )
    missing: tuple[str, ...] = Field(
        (), description="A further value that stands for a missing number or date, such as unknown or -999."
    )
    date_format: str | None = Field(
        None,
        description="How dates are written: dmy, mdy, ymd or a pattern such as %d%m%Y; "
        "for numbers, excel, days, seconds or milliseconds.",
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        delimiter = DELIMITER_NAMES.get(delimiter.lower(), delimiter)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter.isalnum() or delimiter in '"\r\n\0':
            raise ValueError("it should be one punctuation mark, or tab or space")
        return delimiter

    @field_validator("missing", mode="before")
    @classmethod
    def _words(cls, words: object) -> object:
        return (words,) if isinstance(words, str) else words

    @field_validator("date_format")
    @classmethod
    def _known_format(cls, text: str | None) -> str | None:
        if text is not None and "%" not in text and text not in ("dmy", "mdy", "ymd", *TIME_UNITS):
            raise ValueError(
                f"it should be dmy, mdy, ymd, {', '.join(TIME_UNITS)} or a pattern such as %d%m%Y"
            )
        return text

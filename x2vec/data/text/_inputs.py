"""Files, tables and Python iterables as texts or token lists, and those as blocks of valid UTF-8."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from glob import iglob
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.progress import notice
from x2vec.data.sources import display_name, expand_paths, is_plain_file, open_text, plain_suffix
from x2vec.data.text.settings import TextSettings

BLOCK_BYTES = 1 << 20
TOKEN_END = "\x1f"  # ASCII's unit separator

_FILE_NAME = re.compile(r".+\.(txt|text|md|csv|tsv|jsonl|parquet|gz|bz2|xz|zst|zip)", re.IGNORECASE)
_PATH = re.compile(r"[!-~]*[/\\*][!-~]*")
_TABLES = (".parquet", ".xlsx", ".xls", ".duckdb", ".jsonl", ".ndjson")

Record = str | list[str]  # a text, or its tokens
Block = tuple[str, bytes]  # what messages call its source, and text in which NUL ends each sequence


class Stream(NamedTuple):
    blocks: Iterable[Block]
    tokenized: bool = False  # with TOKEN_END between the tokens
    size: int | None = None  # in bytes, if that is known


def open_stream(sources: Any, settings: TextSettings, lists: bool) -> Stream:
    """`lists` is as for `column_records`."""
    if settings.text_columns:
        from x2vec.data.tables.read import read_table  # Arrow, which plain text does without
        from x2vec.data.text.columns import column_records

        table = read_table(sources, settings, columns=settings.text_columns)
        return stream_of(records(column_records(table, settings.text_columns, lists)))
    if not are_paths(sources):
        first, sources = _peeked(sources)
        if not (are_paths([first]) and are_paths(sources := list(sources))):  # such as from `glob.iglob`
            return stream_of(records(sources))
    paths = expand_paths(sources)
    check_not_tables(paths)
    size = sum(path.stat().st_size for path in paths) if all(map(is_plain_file, paths)) else None
    return Stream((block for path in paths for block in _file_blocks(path, settings.encoding)), size=size)


def are_paths(sources: Any, may_be_words: bool = False) -> bool:
    """Whether `sources` names files. A list of strings does if each one exists or is written as a path.

    Where they `may_be_words`, "guitar" is no path even if it exists, and "km/h" is one only if it does.
    """
    if not isinstance(sources, list | tuple) or not sources:
        return isinstance(sources, str | os.PathLike)

    def is_path(text: str) -> bool:
        if may_be_words:
            return bool(re.search(r"\w[/\\]|[/\\.]\w", text) and any(iglob(text)))  # noqa: PTH207
        return text == "-" or os.path.exists(text) or bool(_PATH.fullmatch(text))  # noqa: PTH110

    named = (isinstance(each, str) and (_FILE_NAME.fullmatch(each) or is_path(each)) for each in sources)
    return all(named) or any(isinstance(each, os.PathLike) for each in sources)


def check_not_tables(paths: list[Path]) -> None:
    suffixes = {plain_suffix(path): display_name(path) for path in reversed(paths)}
    for suffix, name in suffixes.items():
        if suffix in _TABLES:
            raise DataError(f"{name} is a table. Name the column that holds its text with --text-column.")
        if suffix in (".csv", ".tsv"):
            notice(f"{name} is read as plain text, every column included. --text-column reads one column.")


def file_text(path: Path, encoding: str) -> Iterator[str]:
    """The text in pieces, with "\\n" for every kind of line end."""
    with open_text(path, encoding) as file:
        while text := file.read(BLOCK_BYTES):
            if "\0" in text:
                raise DataError(
                    f"{display_name(path)} is not text: it holds NUL bytes. If it is UTF-16, use --encoding."
                )
            yield text.removeprefix("\ufeff")  # which codecs such as utf-16-le leave


def _file_blocks(path: Path, encoding: str) -> Iterator[Block]:
    name, text = display_name(path), "\n"
    for text in file_text(path, encoding):
        yield name, text.encode().replace(b"\n", b"\0")
    if not text.endswith("\n"):
        yield name, b"\0"


def _peeked(items: Any) -> tuple[Any, Any]:
    """The first item that is not missing, and all of them still."""
    if hasattr(items, "columns"):
        raise UsageError("The input is a table. Name the column that holds its text with --text-column.")
    if isinstance(items, bytes | Mapping) or not isinstance(items, Iterable):
        raise UsageError(f"Text comes from paths, lines or lists of tokens, not {type(items).__name__}.")
    rest, opening = iter(items.to_pylist() if hasattr(items, "to_pylist") else items), []
    for item in rest:
        opening.append(item)
        if not _is_missing(item):
            return item, chain(opening, rest)
    return "", opening


def records(items: Any) -> Iterator[Record]:
    """All texts, or all token lists. A missing item is an empty one."""
    first, items = _peeked(items)
    checked, empty = (_text, "") if isinstance(first, str) else (_token_list, ())
    return (checked(empty if _is_missing(item) else item) for item in items)


def _is_missing(item: Any) -> bool:
    return item is None or type(item).__name__ == "NAType" or (isinstance(item, float) and item != item)


def _text(line: Any) -> str:
    if not isinstance(line, str):
        raise DataError(f"The text is lines, but {quoted(line)} is of type {type(line).__name__}.")
    return line


def _token_list(tokens: Any) -> list[str]:
    if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
        raise DataError(f"Expected a list of tokens, but found {quoted(tokens)}.")
    tokens = tokens if isinstance(tokens, list) else list(tokens)
    try:
        "".join(tokens)  # the quickest test that all are text
    except TypeError:
        for token in tokens:
            if not isinstance(token, str | Integral):
                raise DataError(f"The token {quoted(token)} is neither text nor a whole number.") from None
        return list(map(str, tokens))
    return tokens


def stream_of(texts: Iterable[Record]) -> Stream:
    first, texts = _peeked(texts)
    return Stream((("The text", _encoded(text)) for text in texts), isinstance(first, list))


def _encoded(record: Record) -> bytes:
    text = record.replace("\0", " ") if isinstance(record, str) else TOKEN_END.join(record)
    if isinstance(record, list) and ("\0" in text or text.count(TOKEN_END) > max(len(record) - 1, 0)):
        raise DataError(f"A token in {quoted(record)} holds a NUL or a unit separator. Remove it.")
    try:
        return text.encode() + b"\0"
    except UnicodeEncodeError as error:
        near = ascii(text[max(error.start - 20, 0) : error.end + 20])
        raise DataError(f"The text holds half a surrogate pair, which is no character, in {near}.") from None

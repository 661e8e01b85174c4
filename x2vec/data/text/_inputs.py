"""Files, tables and Python iterables as streams of valid UTF-8."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.progress import notice
from x2vec.data.sources import (
    decoding,
    display_name,
    expand_paths,
    is_plain_file,
    open_bytes,
    open_text,
    plain_suffix,
)
from x2vec.data.text.settings import TextSettings

BLOCK_BYTES = 1 << 20
TOKEN_END, LIST_END = b"\0", b"\xff"  # UTF-8 has no byte 0xFF

_FILE_NAME = re.compile(r".+\.(txt|text|md|csv|tsv|jsonl|parquet|gz|bz2|xz|zst|zip)", re.IGNORECASE)
_TABLES = (".parquet", ".xlsx", ".xls", ".duckdb", ".jsonl", ".ndjson")
_PACKED = {b"\x1f\x8b": "gz", b"(\xb5/\xfd": "zst", b"\xfd7zXZ": "xz", b"BZh91AY": "bz2", b"PK\3\4": "zip"}


class Stream(NamedTuple):
    name: str
    blocks: Iterable[bytes]
    lines: bool = False  # whether line ends, as well as NULs, end sequences
    tokenized: bool = False  # each block is whole token lists, marked with TOKEN_END and LIST_END


def open_streams(sources: Any, settings: TextSettings, per_file: bool) -> tuple[list[Stream], int | None]:
    """The streams in `sources`, not yet opened, and their total size if it is known."""
    if settings.text_column is not None:
        cells = _cells(sources, settings, settings.text_column)
        return [Stream(f"Column {quoted(settings.text_column)}", _joined(map(_line, cells)))], None
    if are_paths(sources):
        paths = expand_paths(sources)
        _check_not_tables(paths)
        streams = [
            Stream(display_name(path), _file_blocks(path, settings.encoding, per_file), not per_file)
            for path in paths
        ]
        return streams, sum(path.stat().st_size for path in paths) if all(map(is_plain_file, paths)) else None
    if hasattr(sources, "columns"):
        raise UsageError("The input is a table. Name the column that holds its text with text_column.")
    if isinstance(sources, bytes | Mapping) or not isinstance(sources, Iterable):
        raise UsageError(f"Text comes from paths, lines or lists of tokens, not {type(sources).__name__}.")
    items: Iterable[Any] = iter(sources.to_pylist() if hasattr(sources, "to_pylist") else sources)
    opening = []
    for item in items:
        opening.append(item)
        if not _is_missing(item):
            break
    items = chain(opening, items)
    if opening and _is_file(opening[-1]) and are_paths(items := list(items)):  # such as from `glob.iglob`
        return open_streams(items, settings, per_file)
    if not opening or isinstance(opening[-1], str) or _is_missing(opening[-1]):
        return [Stream("The text", _joined(map(_line, items)))], None
    return [Stream("The text", _joined(map(_token_list, items)), tokenized=True)], None


def _is_file(item: Any) -> bool:
    return isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.isfile(item))  # noqa: PTH113


def are_paths(sources: Any) -> bool:
    """A list of strings is lines of text, unless they name files or plainly try to."""
    if isinstance(sources, str | os.PathLike):
        return True
    if not isinstance(sources, list | tuple) or not sources:
        return False
    if any(isinstance(source, os.PathLike) for source in sources):
        return True
    any_named = False
    for source in sources:
        if not isinstance(source, str):
            return False
        named = source == "-" or os.path.exists(source) or bool(_FILE_NAME.fullmatch(source))  # noqa: PTH110
        if not named and len(source.split()) != 1:
            return False
        any_named |= named or len(sources) == 1 or "*" in source or os.sep in source
    return any_named


def _check_not_tables(paths: list[Path]) -> None:
    suffixes = {plain_suffix(path): display_name(path) for path in reversed(paths)}
    for suffix, name in suffixes.items():
        if suffix in _TABLES:
            raise DataError(f"{name} is a table. Name the column that holds its text with --text-column.")
        if suffix in (".csv", ".tsv"):
            notice(f"{name} is read as plain text, every column included. --text-column reads one column.")


def _cells(sources: Any, settings: TextSettings, column: str) -> Iterator[str | None]:
    from x2vec.data.tables.column import as_text  # Arrow, which plain text does without
    from x2vec.data.tables.read import read_table

    cells = as_text(read_table(sources, settings, columns=[column]).column(column).cells)
    for start in range(0, len(cells), 10_000):
        yield from cells.slice(start, 10_000).to_pylist()


def _file_blocks(path: Path, encoding: str, per_file: bool) -> Iterator[bytes]:
    last = b"\n"
    for block in _utf8_blocks(path, encoding):
        if b"\0" in block:
            raise DataError(
                f"{display_name(path)} is not text: it holds NUL bytes. If it is UTF-16, use --encoding."
            )
        last = block[-1:] or last
        yield block
    if per_file or last not in b"\r\n":
        yield b"\0"


def _utf8_blocks(path: Path, encoding: str) -> Iterator[bytes]:
    if encoding != "utf-8-sig":
        with open_text(path, encoding, newline="") as text:
            yield text.read(1).removeprefix("\ufeff").encode()
            while characters := text.read(BLOCK_BYTES):
                yield characters.encode()
        return
    decoder = codecs.getincrementaldecoder("utf-8")()  # as a check: the bytes go on as they are
    with open_bytes(path) as stream, decoding(path, encoding):
        block = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        _check_signature(path, block)
        while block:
            decoder.decode(block)
            yield block
            block = stream.read(BLOCK_BYTES)
        decoder.decode(b"", final=True)


def _check_signature(path: Path, head: bytes) -> None:
    if head.startswith(b"%PDF-") or (head.startswith(b"PK\3\4") and path.suffix):
        raise DataError(f"{display_name(path)} is a document or an archive, not plain text. Save it as text.")
    for signature, suffix in _PACKED.items():
        if head.startswith(signature):
            raise DataError(f"{display_name(path)} is compressed. Unpack it, or name it to end in .{suffix}.")


def _is_missing(item: Any) -> bool:
    return item is None or type(item).__name__ == "NAType" or (isinstance(item, float) and item != item)


def _line(line: Any) -> bytes:
    if not isinstance(line, str):
        if not _is_missing(line):
            raise DataError(f"The text is lines, but {quoted(line)} is of type {type(line).__name__}.")
        line = ""
    return line.replace("\0", " ").encode() + b"\0"


def _token_list(tokens: Any) -> bytes:
    if _is_missing(tokens):
        return LIST_END
    if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
        raise DataError(
            f"Expected a list of tokens, but {quoted(tokens)} is of type {type(tokens).__name__}."
        )
    tokens = tokens if isinstance(tokens, list) else list(tokens)
    try:
        joined = "\0".join(tokens)
    except TypeError:
        for token in tokens:
            if not isinstance(token, str | Integral):
                raise DataError(f"The token {quoted(token)} is neither text nor a whole number.") from None
        joined = "\0".join(map(str, tokens))
    if tokens and joined.count("\0") >= len(tokens):
        raise DataError(f"A token in {quoted(tokens)} holds a NUL character.")
    return joined.encode() + LIST_END


def _joined(records: Iterator[bytes]) -> Iterator[bytes]:
    block = bytearray()
    try:
        for record in records:
            block += record
            if len(block) >= BLOCK_BYTES:
                yield bytes(block)
                block.clear()
    except UnicodeEncodeError as error:
        near = ascii(error.object[max(error.start - 20, 0) : error.end + 20])
        raise DataError(f"The text holds half a surrogate pair, which is no character, in {near}.") from None
    yield bytes(block)

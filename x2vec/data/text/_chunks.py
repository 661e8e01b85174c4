"""Cutting streams into chunks, and encoding each by itself, so that any thread may take any chunk."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from x2vec.core.errors import DataError, quoted
from x2vec.data.text import _kernels
from x2vec.data.text._characters import character_classes
from x2vec.data.text._inputs import BLOCK_BYTES, LIST_END, TOKEN_END, Stream
from x2vec.data.text._interner import Interner
from x2vec.data.text.settings import TextSettings
from x2vec.data.text.tokens import PADDING

MAX_TOKEN_BYTES = 65_536


class Chunk(NamedTuple):
    stream: Stream  # without its blocks
    text: bytes  # whole tokens, then PADDING


class Encoded(NamedTuple):
    ids: np.ndarray  # (tokens,) int32, in the chunk's own numbering
    breaks: np.ndarray  # (sequences that end here,) int64 positions in `ids`
    forms: tuple[np.ndarray, np.ndarray]  # `Interner.contents`
    counts: np.ndarray  # of each form
    size: int  # about as many bytes as were read for it


def cut_chunks(streams: list[Stream], settings: TextSettings) -> Iterator[Chunk]:
    """Chunks of about a block. Small files share one: they cannot hold a token that an error must place."""
    waiting = bytearray()
    for chunk in _cut(streams, settings):
        small = len(chunk.text) <= MAX_TOKEN_BYTES and not chunk.stream.tokenized
        if small:
            waiting += chunk.text
        if waiting and (not small or len(waiting) >= BLOCK_BYTES):
            yield Chunk(chunk.stream, bytes(waiting))
            waiting.clear()
        if not small:
            yield chunk
    if waiting:
        yield Chunk(chunk.stream, bytes(waiting))


def _cut(streams: list[Stream], settings: TextSettings) -> Iterator[Chunk]:
    for stream in streams:
        rest, blocks, stream = b"", stream.blocks, stream._replace(blocks=())
        for block in blocks:
            text = rest + block
            cut = len(text) if stream.tokenized else _last_boundary(text, settings)
            rest = text[cut:]
            if cut:
                yield Chunk(stream, b"".join([memoryview(text)[:cut], PADDING]))
        if rest:
            yield Chunk(stream, rest + PADDING)


def _last_boundary(text: bytes, settings: TextSettings) -> int:
    """A place near the end of `text` that is in no token and no CR LF, whatever text comes next."""
    tail = max(len(text) - MAX_TOKEN_BYTES - 16, 0)
    after_space = 1 + max(text.rfind(b"\r", tail, -1), *(text.rfind(space, tail) for space in b"\0\n\t "))
    if after_space or not tail:
        return after_space
    # Text without spaces, such as Chinese: cut before the last token. The last character may be partial.
    end = len(text) - 1
    while 0x80 <= text[tail] < 0xC0:
        tail += 1
    while 0x80 <= text[end] < 0xC0:
        end -= 1
    spans, _ = _scan(text[tail:end] + PADDING, settings.pretokenized, False, False, False)
    if len(spans) == 0:
        return tail
    return end if spans[-1] - spans[-2] > MAX_TOKEN_BYTES else tail + int(spans[-2])


def _scan(text: bytes, pretokenized: bool, *options: bool) -> tuple[np.ndarray, np.ndarray]:
    classes = np.frombuffer(character_classes(pretokenized), np.uint8)
    spans, breaks = np.empty(2 * len(text), np.int64), np.empty(len(text), np.int64)
    tokens, ended = _kernels.scan(np.frombuffer(text, np.uint8), classes, *options, spans, breaks)
    return spans[: 2 * tokens], breaks[:ended].copy()


def _split_lists(text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ends = np.flatnonzero((text == ord(TOKEN_END)) | (text == ord(LIST_END)))
    starts = np.concatenate([[0], ends[:-1] + 1])
    filled = ends > starts
    return np.stack([starts, ends], 1)[filled].ravel(), np.cumsum(filled)[text[ends] == ord(LIST_END)]


def encode_chunk(settings: TextSettings, chunk: Chunk) -> Encoded:
    text = np.frombuffer(chunk.text, np.uint8)
    if chunk.stream.tokenized:
        spans, breaks = _split_lists(text)
    else:
        options = settings.keep_punctuation, settings.sentences, chunk.stream.lines
        spans, breaks = _scan(chunk.text, settings.pretokenized, *options)
    forms = Interner(1 << min((len(spans) // 2).bit_length(), 15))
    ids = forms.add(text, spans)
    if len(text) > MAX_TOKEN_BYTES and forms.longest() > MAX_TOKEN_BYTES:
        token = max(forms.texts(), key=lambda form: len(form.encode()))
        raise DataError(
            f"{chunk.stream.name} has a token of more than {MAX_TOKEN_BYTES:,} bytes, which begins "
            f"{quoted(token, limit=40)}. Remove it, or put spaces between its words."
        )
    return Encoded(ids, breaks, forms.contents(), forms.counts, len(text) - len(PADDING))

"""Cutting text into chunks, and encoding each by itself, so that any thread may take any chunk."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from x2vec.compute.jit import kernel
from x2vec.core.errors import DataError, quoted
from x2vec.data.text import _inputs
from x2vec.data.text._interner import Interner
from x2vec.data.text._scanner import PADDING, UNSPACED, character_classes, scan
from x2vec.data.text._segmenter import with_spaces
from x2vec.data.text.tokens import Tokenizer

MAX_TOKEN_BYTES = 65_536
_compiled_scan = kernel(scan)


class Encoded(NamedTuple):
    ids: np.ndarray  # (tokens,) int32, in the chunk's own numbering
    breaks: np.ndarray  # (sequences that end here,) int64 positions in `ids`
    forms: tuple[np.ndarray, np.ndarray]  # `Interner.contents`
    counts: np.ndarray  # of each form
    size: int  # about as many bytes as were read for it
    segmented: bool


def cut_chunks(blocks: Iterable[_inputs.Block], tokenizer: Tokenizer) -> Iterator[_inputs.Block]:
    """Whole tokens, then PADDING. Small blocks share one, as they hold no token that an error must place."""
    name, text = "", bytearray()
    for name, block in blocks:
        text += block
        if len(block) > MAX_TOKEN_BYTES or len(text) >= _inputs.BLOCK_BYTES:
            cut = _last_boundary(text, tokenizer)
            yield name, b"".join([memoryview(text)[:cut], PADDING])
            text = text[cut:]
    yield name, bytes(text) + PADDING


def _last_boundary(text: bytearray, tokenizer: Tokenizer) -> int:
    """A place near the end of `text` that is in no token, whatever text comes next."""
    start = max(len(text) - MAX_TOKEN_BYTES - 16, 0)
    after_space = 1 + max(text.rfind(space, start) for space in b"\0\t ")
    if after_space or not start:
        return after_space
    # Text without spaces, such as Chinese: cut before the last token.
    tail = text[start:].decode(errors="ignore").encode()
    spans, _, _ = _scan(tail + PADDING, tokenizer)
    if len(spans) == 0 or spans[-1] - spans[-2] > MAX_TOKEN_BYTES:
        return len(text)
    return len(text) - len(tail) + int(spans[-2])


def _scan(text: bytes, tokenizer: Tokenizer, sentences: bool = False) -> tuple[np.ndarray, ...]:
    """The spans, kinds and breaks of `scan`."""
    classes = np.frombuffer(character_classes(tokenizer.separators, tokenizer.version > 1), np.uint8)
    options = tokenizer.keep_punctuation, sentences, tokenizer.version > 1
    spans, breaks = np.empty(2 * len(text), np.int64), np.empty(len(text), np.int64)
    kinds = np.empty(len(text), np.uint8)
    tokens, ended = _compiled_scan(np.frombuffer(text, np.uint8), classes, options, spans, kinds, breaks)
    return spans[: 2 * tokens], kinds[:tokens], breaks[:ended].copy()


def _segmented(text: bytes, runs: np.ndarray, tokenizer: Tokenizer) -> bytes | None:
    """`text` with spaces between the words of the (n, 2) spans `runs`; None if it lacks none."""
    parts = [text[start:stop] for start, stop in pairwise(chain([0], runs.flat, [len(text)]))]
    written = [tokenizer.normalize(run.decode()) for run in parts[1::2]]
    spaced = with_spaces(written, parts[::2])
    parts[1::2] = map(str.encode, spaced)
    return None if spaced == written else b"".join(parts)


def encode_chunk(tokenizer: Tokenizer, sentences: bool, chunk: _inputs.Block) -> Encoded:
    name, text = chunk
    spans, kinds, breaks = _scan(text, tokenizer, sentences)
    runs = spans.reshape(-1, 2)[np.flatnonzero(kinds == UNSPACED)]
    if segmented := _segmented(text, runs, tokenizer) if len(runs) else None:
        spans, _, breaks = _scan(segmented, tokenizer, sentences)
    forms = Interner(1 << min((len(spans) // 2).bit_length(), 15))
    ids = forms.add(np.frombuffer(segmented or text, np.uint8), spans)
    pool, places = forms.contents()
    if (places[1::2] - places[::2] > MAX_TOKEN_BYTES).any():
        token = max(forms.texts(), key=lambda form: len(form.encode()))
        raise DataError(
            f"{name} has a token of more than {MAX_TOKEN_BYTES:,} bytes, which begins "
            f"{quoted(token, limit=40)}. Remove it, or put spaces between its words."
        )
    return Encoded(ids, breaks, (pool, places), forms.counts, len(text) - len(PADDING), bool(segmented))

"""Text from files, tables or Python, encoded once as `Sequences`."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from x2vec.compute.spill import Spool
from x2vec.compute.threads import spans
from x2vec.compute.workers import distribute
from x2vec.core.errors import DataError
from x2vec.core.progress import notice, task
from x2vec.data.sequences import Sequences, rank_keys
from x2vec.data.text import _kernels, _phrases
from x2vec.data.text._chunks import cut_chunks, encode_chunk
from x2vec.data.text._inputs import open_streams
from x2vec.data.text._interner import Interner
from x2vec.data.text.settings import TextSettings
from x2vec.data.text.tokens import normalize

_PIECE_TOKENS = 1 << 22
_CHUNKS_A_TASK = 16  # on a cluster


class _Corpus(NamedTuple):
    """Tokens numbered by their form, as it is written. Long arrays are on disk."""

    ids: np.ndarray  # (tokens,) int32
    offsets: np.ndarray  # (sequences + 1,) int64
    word_of: np.ndarray  # (forms,) int32 positions in `words`
    words: list[str]  # distinct, in order of first appearance
    counts: np.ndarray  # (len(words),) int64


def read_text(
    sources: Any, settings: TextSettings, min_count: int, threads: int | None = None, per_file: bool = False
) -> Sequences:
    """Encode paths, a table's text column, or any iterable of lines or of token lists, in one pass.

    Each line, row or item is one sequence, even if it is empty; `per_file` makes each file one instead.
    Token lists are taken exactly as they are. The result does not depend on `threads`, or on a cluster.
    """
    corpus = _read(sources, settings, threads, per_file)
    if not corpus.words:
        raise DataError("The text has no words.")
    if settings.phrases:
        corpus = _with_phrases(corpus, settings, None, threads)
    counts = corpus.counts
    kept, new_ids = rank_keys(counts, min_count)
    is_rare = (new_ids < 0) & (counts > 0)
    rare = dict(zip(compress(corpus.words, is_rare.tolist()), counts[is_rare].tolist(), strict=True))
    keys = [corpus.words[word] for word in kept.tolist()]
    return Sequences(*_renumbered(corpus, new_ids, settings), keys, counts[kept], rare=rare)


def encode_text(
    sources: Any,
    settings: TextSettings,
    keys: Sequence[str],
    threads: int | None = None,
    per_file: bool = False,
    admit: Callable[[str, int], bool] | None = None,
) -> Sequences:
    """`read_text` against a known vocabulary, whose order and phrases it keeps.

    Other words go to `rare`, unless `admit(word, count)` lets them join the end of the vocabulary.
    """
    corpus = _read(sources, settings, threads, per_file)
    if settings.phrases:
        corpus = _with_phrases(corpus, settings, keys, threads)
    places = {key: place for place, key in enumerate(keys)}
    found = corpus.counts
    if admit is not None:
        for word, count in sorted(zip(corpus.words, found.tolist(), strict=True), key=lambda pair: -pair[1]):
            if count and admit(word, count):
                places.setdefault(word, len(places))
    new_ids = np.array([places.get(word, -1) for word in corpus.words], np.int32)
    counts = np.zeros(len(places), np.int64)
    counts[new_ids[new_ids >= 0]] = found[new_ids >= 0]
    rare = {word: n for word, n in zip(corpus.words, found.tolist(), strict=True) if n and word not in places}
    return Sequences(*_renumbered(corpus, new_ids, settings), list(places), counts, rare=rare)


def _read(sources: Any, settings: TextSettings, threads: int | None, per_file: bool) -> _Corpus:
    """Threads or workers number each chunk's forms; only its distinct forms are looked up corpus-wide."""
    streams, total = open_streams(sources, settings, per_file)
    forms, ids, offsets, tokens = Interner(1 << 16), Spool(), Spool(), 0
    offsets.write(np.zeros(1, np.int64))
    with task("Reading text", total, "bytes") as progress:
        for chunk in distribute(
            encode_chunk, cut_chunks(streams, settings), threads, (settings,), _CHUNKS_A_TASK
        ):
            known = forms.add(*chunk.forms)
            forms.counts[known] += chunk.counts - 1
            ids.write(known.take(chunk.ids))
            offsets.write(chunk.breaks + tokens)
            tokens += len(chunk.ids)
            progress.advance(chunk.size)
    arrays, spellings = (ids.array(np.int32), offsets.array(np.int64)), forms.texts()
    if settings.pretokenized or streams[0].tokenized:
        return _Corpus(*arrays, np.arange(forms.size, dtype=np.int32), spellings, forms.counts)
    return _merged(*arrays, [normalize(form, settings.keep_case) for form in spellings], forms.counts)


def _merged(ids: np.ndarray, offsets: np.ndarray, spellings: list[str], counts: np.ndarray) -> _Corpus:
    """The corpus in which ids that are spelt alike are one word."""
    words: dict[str, int] = {}
    word_of = np.array([words.setdefault(word, len(words)) for word in spellings], np.int32)
    totals = np.zeros(len(words), np.int64)
    np.add.at(totals, word_of, counts)
    return _Corpus(ids, offsets, word_of, list(words), totals)


def _renumbered(
    corpus: _Corpus, new_ids: np.ndarray, settings: TextSettings
) -> tuple[np.ndarray, np.ndarray]:
    """The `new_ids` of the words, less the negative ones, and their offsets. This overwrites `corpus`."""
    ids, offsets, by_form, cursor = corpus.ids, corpus.offsets, new_ids[corpus.word_of], (0, 0, 1, 1)
    for stop in [*range(_PIECE_TOKENS, len(ids), _PIECE_TOKENS), len(ids)]:
        # With --sentences, a sentence's end and its line's are one break.
        cursor = _kernels.renumber(ids, offsets, by_form, settings.sentences, stop, *cursor)
    return ids[: cursor[1]], offsets[: cursor[3]]


def _with_phrases(
    corpus: _Corpus, settings: TextSettings, keys: Sequence[str] | None, threads: int | None
) -> _Corpus:
    with task("Finding phrases"):
        ids, offsets = _renumbered(corpus, np.arange(len(corpus.words), dtype=np.int32), settings)
        if keys is None:
            pairs = _phrases.find_phrases(ids, offsets, corpus.counts, settings.phrase_threshold, threads)
            if len(pairs) == 0:
                notice("No pair of words scored as a phrase. A lower --phrase-threshold finds more.")
        else:
            pairs = _phrases.known_phrases(corpus.words, keys)
        ids, spellings = _phrases.join_pairs(ids, offsets[1:], corpus.words, pairs)
        counts = np.zeros(len(spellings), np.int64)
        for span in spans(len(ids), _PIECE_TOKENS):
            counts += np.bincount(ids[span], minlength=len(spellings))
        return _merged(ids, offsets, spellings, counts)

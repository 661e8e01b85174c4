"""Text from files, tables or Python, encoded once as `Sequences`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from x2vec.compute.threads import in_threads, spans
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


class _Piece(NamedTuple):
    """Consecutive tokens in a numbering of their own."""

    ids: np.ndarray  # (tokens,) int32
    breaks: np.ndarray  # int64 positions in `ids` where sequences end
    words: np.ndarray  # int32: the corpus-wide word for each id
    counts: np.ndarray  # how often each id occurs


class _Corpus(NamedTuple):
    pieces: list[_Piece]
    words: list[str]  # distinct, in order of first appearance

    def counts(self) -> np.ndarray:
        counts = np.zeros(len(self.words), np.int64)
        for piece in self.pieces:
            np.add.at(counts, piece.words, piece.counts)
        return counts


def read_text(
    sources: Any, settings: TextSettings, min_count: int, threads: int | None = None, per_file: bool = False
) -> Sequences:
    """Encode paths, a table's text column, or any iterable of lines or of token lists, in one pass.

    Each line, row or item is one sequence, even if it is empty; `per_file` makes each file one instead.
    Token lists are taken exactly as they are. The result does not depend on `threads`.
    """
    corpus = _read(sources, settings, threads, per_file)
    if not corpus.words:
        raise DataError("The text has no words.")
    if settings.phrases:
        corpus = _with_phrases(corpus, settings, None, threads)
    counts = corpus.counts()
    kept, new_ids = rank_keys(counts, min_count)
    is_rare = (new_ids < 0) & (counts > 0)
    rare = dict(zip(compress(corpus.words, is_rare.tolist()), counts[is_rare].tolist(), strict=True))
    keys = [corpus.words[word] for word in kept.tolist()]
    return Sequences(*_gather(corpus, new_ids, settings, threads), keys, counts[kept], rare=rare)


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
    found = corpus.counts()
    if admit is not None:
        for word, count in sorted(zip(corpus.words, found.tolist(), strict=True), key=lambda pair: -pair[1]):
            if count and admit(word, count):
                places.setdefault(word, len(places))
    new_ids = np.array([places.get(word, -1) for word in corpus.words], np.int32)
    counts = np.zeros(len(places), np.int64)
    counts[new_ids[new_ids >= 0]] = found[new_ids >= 0]
    rare = {word: n for word, n in zip(corpus.words, found.tolist(), strict=True) if n and word not in places}
    return Sequences(*_gather(corpus, new_ids, settings, threads), list(places), counts, rare=rare)


def _read(sources: Any, settings: TextSettings, threads: int | None, per_file: bool) -> _Corpus:
    """Threads number each chunk's forms; only a chunk's distinct forms are then looked up corpus-wide."""
    streams, total = open_streams(sources, settings, per_file)
    forms, pieces = Interner(1 << 16), []
    with task("Reading text", total, "bytes") as progress:
        encode = partial(encode_chunk, settings=settings)
        for chunk in in_threads(encode, cut_chunks(streams, settings), threads):
            known = forms.add(*chunk.forms.contents())
            pieces.append(_Piece(chunk.ids, chunk.breaks, known, chunk.forms.counts.copy()))
            progress.advance(chunk.size)
    if settings.pretokenized or streams[0].tokenized:
        return _Corpus(pieces, forms.texts())
    return _merged(pieces, [normalize(form, settings.keep_case) for form in forms.texts()])


def _merged(pieces: list[_Piece], spellings: list[str]) -> _Corpus:
    """The corpus in which ids that are spelt alike are one word."""
    words: dict[str, int] = {}
    new_ids = np.array([words.setdefault(word, len(words)) for word in spellings], np.int32)
    return _Corpus([piece._replace(words=new_ids[piece.words]) for piece in pieces], list(words))


def _gather(
    corpus: _Corpus, new_ids: np.ndarray, settings: TextSettings, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """One array of `new_ids`, less the negative ones, and its offsets. Uses up the pieces as it goes."""
    pieces = corpus.pieces
    starts = np.cumsum([0, *(piece.counts[new_ids[piece.words] >= 0].sum() for piece in pieces)])
    firsts = np.cumsum([1, *(len(piece.breaks) for piece in pieces)])
    ids, offsets = np.empty(starts[-1], np.int32), np.zeros(firsts[-1], np.int64)

    def write(job: tuple[int, _Piece]) -> None:
        number, piece = job
        ends = offsets[firsts[number] : firsts[number + 1]]
        _kernels.renumber(piece.ids, piece.breaks, new_ids[piece.words], ids, int(starts[number]), ends)

    for _ in in_threads(write, ((n, pieces.pop()) for n in reversed(range(len(pieces)))), threads):
        pass
    if settings.sentences:  # a sentence's end and its line's are one break
        offsets = offsets[np.diff(offsets, prepend=-1) > 0]
    return ids, offsets


def _with_phrases(
    corpus: _Corpus, settings: TextSettings, keys: Sequence[str] | None, threads: int | None
) -> _Corpus:
    with task("Finding phrases"):
        counts = corpus.counts()
        ids, offsets = _gather(corpus, np.arange(len(counts), dtype=np.int32), settings, threads)
        if keys is None:
            pairs = _phrases.find_phrases(ids, offsets, counts, settings.phrase_threshold, threads)
            if len(pairs) == 0:
                notice("No pair of words scored as a phrase. A lower --phrase-threshold finds more.")
        else:
            pairs = _phrases.known_phrases(corpus.words, keys)
        breaks = offsets[1:]
        ids, spellings = _phrases.join_pairs(ids, breaks, corpus.words, pairs)
        counts = np.zeros(len(spellings), np.int64)
        for span in spans(len(ids), _PIECE_TOKENS):
            counts += np.bincount(ids[span], minlength=len(spellings))
        return _merged([_Piece(ids, breaks, np.arange(len(spellings)), counts)], spellings)

"""Text from files, tables or Python, encoded once as `Sequences`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from x2vec.compute.spill import Spool, spilled_join
from x2vec.compute.threads import spans
from x2vec.compute.workers import distribute
from x2vec.core.errors import DataError
from x2vec.core.progress import notice, task
from x2vec.data.sequences import Sequences, rank_keys
from x2vec.data.text import _phrases
from x2vec.data.text._chunks import cut_chunks, encode_chunk
from x2vec.data.text._inputs import TOKEN_END, Stream, open_stream
from x2vec.data.text._interner import Interner, renumber
from x2vec.data.text.settings import TextSettings
from x2vec.data.text.tokens import VERSION, Tokenizer

_PIECE_TOKENS = 1 << 22
_CHUNKS_A_TASK = 16  # on a cluster
_TURKIC_SHARE = 0.05  # of words with a dotless i. Turkish and Azerbaijani have about a fifth


@dataclass(frozen=True, kw_only=True)
class Text(Sequences):
    """While it is being read, `keys` has an entry for each way of writing a word, and so has repeats."""

    tokenizer: Tokenizer  # with what was found from the text


def read_text(sources: Any, settings: TextSettings, min_count: int, threads: int | None = None) -> Text:
    """Encode paths, a table's text columns, an iterable of lines or token lists, or a `Stream`, in one pass.

    Each line, row or item is one sequence, even if it is empty. Token lists are taken exactly as they are.
    The result does not depend on `threads`, or on a cluster.
    """
    text = _read(sources, settings, None, (), threads)
    totals = _totals(text)
    words, (kept, _) = list(totals), rank_keys(np.fromiter(totals.values(), np.int64), min_count)
    return _with_keys(text, [words[at] for at in kept.tolist()], totals, settings)


def encode_text(
    sources: Any,
    settings: TextSettings,
    keys: Sequence[str],
    threads: int | None = None,
    tokenizer: Tokenizer | None = None,
    admit: Callable[[str, int], bool] | None = None,
) -> Sequences:
    """`read_text` against a known vocabulary, whose order, phrases and `tokenizer` it keeps.

    Other words go to `rare`, unless `admit(word, count)` lets them join the end of the vocabulary.
    """
    text = _read(sources, settings, tokenizer, keys, threads)
    totals = _totals(text)
    admitted = [word for word, count in Counter(totals).most_common() if admit and admit(word, count)]
    return _with_keys(text, list(dict.fromkeys([*keys, *admitted])), totals, settings)


def _read(
    sources: Any, settings: TextSettings, trained: Tokenizer | None, keys: Sequence[str], threads: int | None
) -> Text:
    """Threads or workers number each chunk's forms; only its distinct forms are looked up corpus-wide."""
    tokenizer = trained or Tokenizer.of(settings.model_dump() | {"tokenizer": VERSION})
    stream = sources if isinstance(sources, Stream) else open_stream(sources, settings, tokenizer.version > 1)
    reader = Tokenizer(separators=TOKEN_END) if stream.tokenized else tokenizer
    chunks, shared = cut_chunks(stream.blocks, reader), (reader, settings.sentences)
    forms, ids, offsets, tokens = Interner(1 << 16), Spool(), Spool(), 0
    offsets.write(np.zeros(1, np.int64))
    with task("Reading text", stream.size, "bytes") as progress:
        for chunk in distribute(encode_chunk, chunks, threads, shared, _CHUNKS_A_TASK):
            known = forms.add(*chunk.forms)
            forms.counts[known] += chunk.counts - 1
            ids.write(known.take(chunk.ids))
            offsets.write(chunk.breaks + tokens)
            tokens += len(chunk.ids)
            tokenizer = tokenizer._replace(segmented=tokenizer.segmented or chunk.segmented)
            progress.advance(chunk.size)
    if not (words := forms.texts()) and not keys:
        raise DataError("The text has no words.")
    if trained is None and settings.language is None:
        tokenizer = tokenizer._replace(language=_turkic_language(words, forms.counts))
    if not reader.separators:
        lowers = tokenizer.normalize("I") == "i"  # then most words need no more, which saves the call
        words = [word.lower() if lowers and word.isascii() else tokenizer.normalize(word) for word in words]
    text = Text(ids.array(np.int32), offsets.array(np.int64), words, forms.counts, tokenizer=tokenizer)
    return _with_phrases(text, settings, keys, threads) if settings.phrases else text


def _turkic_language(forms: list[str], counts: np.ndarray) -> str | None:
    """Turkish or Azerbaijani, if the text is in either. A first İ does not count, as names have one."""
    accented = np.flatnonzero(~np.fromiter(map(str.isascii, forms), bool)).tolist()
    dotless = counts[[at for at in accented if "ı" in forms[at] or "İ" in forms[at][1:]]].sum()
    if dotless <= _TURKIC_SHARE * counts.sum():
        return None
    return "az" if counts[[at for at in accented if "ə" in forms[at].lower()]].sum() > dotless / 2 else "tr"


def _totals(text: Text) -> dict[str, int]:
    """The count of each word, in order of first appearance."""
    totals: dict[str, int] = {}
    for word, count in zip(text.keys, text.counts.tolist(), strict=True):
        if count:  # phrases may take all of a word
            totals[word] = totals.get(word, 0) + count
    return totals


def _with_keys(text: Text, keys: list[str], totals: dict[str, int], settings: TextSettings) -> Text:
    """`text` numbered by `keys`, without its other words. This overwrites `text`, and uses up `totals`."""
    places = {key: place for place, key in enumerate(keys)}
    new_ids = np.fromiter(map(places.get, text.keys, repeat(-1)), np.int32)
    ids, offsets, kept = text.ids, text.offsets, 0
    for span in spans(len(ids), _PIECE_TOKENS):
        low, high = offsets.searchsorted([span.start, span.stop], "right")
        kept = renumber(ids, new_ids, span.start, span.stop, kept, offsets[low:high])
    if settings.sentences:  # a sentence's end and its line's are one break
        ends = (np.unique(offsets[s.start : s.stop + 1])[1:] for s in spans(len(text), _PIECE_TOKENS))
        offsets = spilled_join(chain([offsets[:1]], ends), np.int64)
    counts = np.array([totals.pop(key, 0) for key in keys], np.int64)
    return replace(text, ids=ids[:kept], offsets=offsets, keys=keys, counts=counts, rare=totals)


def _with_phrases(text: Text, settings: TextSettings, keys: Sequence[str], threads: int | None) -> Text:
    with task("Finding phrases"):
        totals = _totals(text)
        text = _with_keys(text, list(totals), totals, settings)
        if keys:
            pairs = _phrases.known_phrases(text.keys, keys)
        elif not len(pairs := _phrases.find_phrases(text, settings.phrase_threshold, threads)):
            notice("No pair of words scored as a phrase. A lower --phrase-threshold finds more.")
        ids, words, counts = _phrases.join_pairs(text, pairs)
        return replace(text, ids=ids, keys=words, counts=counts)

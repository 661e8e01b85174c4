"""The binary files of word2vec, fastText and NumPy. Memory is taken for what is read, not what is claimed."""

import struct
from typing import IO

import numpy as np

from x2vec.compute.arrow import from_texts
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError
from x2vec.core.progress import task
from x2vec.data.vectors._checks import CUT_KEYS, MAX_KEY_BYTES, check_shape, stacked
from x2vec.data.vectors._lines import HEADER
from x2vec.data.vectors.settings import ImportSettings
from x2vec.data.vectors.vector_set import Subwords, VectorSet

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_BLOCK = 1 << 22


def _exactly(name: str, stream: IO[bytes], size: int) -> np.ndarray:
    blocks = [np.empty(0, np.uint8)]
    while size > 0:
        if not (block := stream.read(min(size, _BLOCK))):
            raise DataError(f"{name} is truncated: it ends {size:,} bytes early.")
        blocks.append(np.frombuffer(block, np.uint8))
        size -= len(block)
    return stacked(blocks)


def _records(
    name: str, stream: IO[bytes], rows: int, key_end: bytes, size: int
) -> tuple[list[bytes], np.ndarray]:
    """The keys and the joined values of `rows` records, each a key, `key_end` and `size` bytes."""
    keys: list[bytes] = []
    blocks, data = [], b""
    with task("Reading vectors", rows, "vectors") as progress:
        while len(keys) < rows:
            # Never more than the remaining records must hold, so that the stream stays at their end.
            more = stream.read(max(1, min(_BLOCK, (rows - len(keys)) * (size + 1) - len(data))))
            if not more:
                raise DataError(f"{name} is truncated: it ends in vector {len(keys) + 1:,} of {rows:,}.")
            data, at, values = data + more, 0, []
            while 0 <= (end := data.find(key_end, at)) < len(data) - size:
                keys.append(data[at:end])
                at = end + 1 + size
                values.append(data[end + 1 : at])
            data = data[at:]
            if len(data) > MAX_KEY_BYTES + size + 2:
                raise DataError(f"{name} is damaged, or has a key of more than {MAX_KEY_BYTES:,} bytes.")
            blocks.append(np.frombuffer(b"".join(values), np.uint8))
            progress.advance(len(values))
    return keys, stacked(blocks)


def _decoded(keys: list[bytes], settings: ImportSettings) -> list[str]:
    encoding = settings.encoding.removesuffix("-sig")  # there is no mark inside a file
    return [key.decode(encoding, CUT_KEYS) for key in keys]


def read_word2vec(name: str, stream: IO[bytes], settings: ImportSettings) -> VectorSet:
    if not (header := HEADER.fullmatch(stream.readline(100).decode("latin-1"))):
        raise DataError(f"{name} does not begin with its numbers of vectors and values, as word2vec's do.")
    rows, dim = map(int, header.groups())
    check_shape(name, rows, dim)
    keys, values = _records(name, stream, min(rows, settings.limit or rows), b" ", 4 * dim)
    if len(keys) == rows and stream.read(100).strip():
        raise DataError(
            f"{name} goes on after the {rows:,} vectors that it claims. "
            "Its header is wrong, or a key has a space, which this format cannot hold."
        )
    texts = _decoded([key.lstrip(b"\n") for key in keys], settings)  # the C tool ends each vector with one
    return VectorSet(from_texts(texts), values.view("<f4").reshape(-1, dim))


def read_fasttext(name: str, stream: IO[bytes], settings: ImportSettings) -> VectorSet:
    """Each word's vector: the mean of its own row and those of its character n-grams.

    gensim's loader is not used because it never returns from a file that is cut in its vocabulary.
    """
    from gensim.models.fasttext import ft_ngram_hashes
    from scipy.sparse import csr_array

    def take(layout: str) -> tuple[int, ...]:
        return struct.unpack("<" + layout, _exactly(name, stream, struct.calcsize("<" + layout)).tobytes())

    (dim,) = take("i")
    versioned = struct.pack("<i", dim) == FASTTEXT_MAGIC  # files from before 2017 start with the settings
    if versioned:
        _, dim = take("2i")
    *_, buckets, shortest, longest, _, _, entries, words, _, _ = take("11id3iq")
    if not (0 < words <= entries and buckets >= 0 and 0 <= longest < 1000 and shortest >= 0):
        raise DataError(f"{name} is binary, but in no known format of vectors.")
    check_shape(name, entries, dim)
    pruned = take("q")[0] if versioned else -1
    keys, entered = _records(name, stream, entries, b"\0", 9)  # a count and a kind follow each word
    if pruned >= 0 or (versioned and take("?")[0]):
        raise DataError(f"{name} is a quantised fastText model. Import the .bin or .vec that it came from.")
    if take("2q") != (words + buckets, dim):
        raise DataError(f"{name} is damaged: its matrix does not match its vocabulary.")
    matrix = _exactly(name, stream, 4 * (words + buckets) * dim).view("<f4").reshape(-1, dim)
    quantised, outputs, _ = take("?2q") if versioned else (False, *take("2q"))
    for span in spans(0 if quantised else 4 * min(outputs, entries) * dim, _BLOCK):  # only to see it whole
        _exactly(name, stream, span.stop - span.start)

    texts = _decoded(keys[:words][: settings.limit], settings)
    vectors = np.empty((len(texts), dim), np.float32)
    with task("Adding subwords", len(texts), "vectors") as progress:
        for span in spans(len(texts), 10_000):
            grams: list[list[int]] = [
                ft_ngram_hashes(text, shortest, longest, buckets) if buckets else [] for text in texts[span]
            ]
            rows = [[word, *(words + gram for gram in own)] for word, own in enumerate(grams, span.start)]
            starts = np.cumsum([0, *map(len, rows)])
            picks = np.ones(starts[-1], np.float32), np.concatenate(rows), starts
            vectors[span] = csr_array(picks, shape=(len(rows), len(matrix))) @ matrix
            vectors[span] /= np.diff(starts).astype(np.float32)[:, None]
            progress.advance(len(rows))
    counts = entered.reshape(-1, 9)[: len(texts), :8].copy().view("<i8").ravel()
    subwords = Subwords(matrix[words:], shortest, longest) if buckets and longest else None
    return VectorSet(from_texts(texts), vectors, counts=counts, subwords=subwords)

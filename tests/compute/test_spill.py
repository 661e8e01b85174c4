import errno
import mmap

import numpy as np
import pytest
from scipy import sparse

from x2vec import StoreError, UsageError
from x2vec.compute import spill
from x2vec.compute.sparse import margins, transposed
from x2vec.compute.spill import Spool, spilled_zeros, spilling_to, working_within
from x2vec.compute.threads import thread_count
from x2vec.core.sizes import size_in_bytes
from x2vec.data.text import read
from x2vec.data.text.settings import TextSettings
from x2vec.embedding.counts import svd
from x2vec.embedding.counts.cooccurrence import count_pairs
from x2vec.embedding.counts.settings import SvdSettings


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), mmap.mmap)


def zipf_lines(count):
    random = np.random.default_rng(0)
    lines = (random.zipf(1.2, random.integers(0, 60)) % 900 for _ in range(count))
    return [" ".join(f"W{n}." if n % 7 == 0 else f"w{n}" for n in line) for line in lines]


@pytest.mark.parametrize("limit", [0, 50, 10_000])
def test_a_spool_gives_back_what_was_written_and_leaves_no_file(limit, tmp_path):
    with spilling_to(tmp_path / "not yet" / "a store"):
        spool = Spool(limit)
    for size in (3, 0, 40):
        spool.write(np.arange(size, dtype=np.int32))
    whole = spool.array(np.int32)
    whole[0] = 7
    assert whole.tolist() == [7, 1, 2, *range(40)]
    assert is_mapped(whole) == (limit < whole.nbytes)
    assert not list(tmp_path.iterdir())
    assert spilled_zeros(30, np.int64, limit).tolist() == [0] * 30


def test_a_full_disk_is_an_error_that_names_it(tmp_path, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spill.tempfile, "TemporaryFile", full)
    with spilling_to(tmp_path), pytest.raises(StoreError, match=f"{tmp_path}: No space left"):
        Spool(0).write(b"x")


def test_sizes():
    assert [size_in_bytes(size) for size in ("500MB", "2g", "1.5 GiB")] == [5 * 10**8, 2 * 10**9, 3 * 2**29]
    for size in ("500", "2 gallons", "1kB"):
        with pytest.raises(UsageError, match="`memory` cannot be"):
            SvdSettings.parse({"memory": size})


@pytest.mark.parametrize("options", [{}, {"sentences": True}, {"phrases": True, "phrase_threshold": 1}])
def test_text_on_disk_is_the_same_text(options, monkeypatch):
    lines, settings = zipf_lines(600), TextSettings(**options)
    held = read.read_text(lines, settings, 8)
    monkeypatch.setattr(spill, "IN_MEMORY", 100)
    monkeypatch.setattr(read, "_PIECE_TOKENS", 37)
    spilled = read.read_text(lines, settings, 8)
    assert is_mapped(spilled.ids)
    assert is_mapped(spilled.offsets)
    assert not is_mapped(held.ids)
    assert (spilled.keys, spilled.rare) == (held.keys, held.rare)
    np.testing.assert_array_equal(spilled.ids, held.ids)
    np.testing.assert_array_equal(spilled.offsets, held.offsets)


def test_a_small_budget_changes_no_count_and_no_vector():
    text, settings = read.read_text(zipf_lines(3000), TextSettings(), 1), SvdSettings(dim=8)
    counts, vectors = count_pairs(text, 5), svd.fit(text, settings).vectors
    with working_within("1MB"):
        spilled = count_pairs(text, 5)
        np.testing.assert_array_equal(svd.fit(text, settings).vectors, vectors)
    assert is_mapped(spilled.data)
    assert is_mapped(spilled.indices)
    assert (spilled != counts).nnz == 0


def test_small_counts_beside_a_huge_one_are_not_rounded_away():
    matrix = sparse.csr_array(np.array([[2.0**30, *[1] * 1000]], np.float32))
    assert margins(matrix)[0][0] == margins(sparse.csr_array(matrix.T))[1][0] == 2**30 + 1000


def test_an_update_keeps_to_its_threads_and_the_trainings_memory(store, topic_lines, monkeypatch):
    space, seen = store.train_words("w", topic_lines, method="svd", dim=4, memory="2MB"), []
    weigh = svd.weigh
    monkeypatch.setattr(
        svd, "weigh", lambda *given: seen.append((spill.budget(), thread_count())) or weigh(*given)
    )
    space.update(["new t0w1"] * 9, threads="1")
    assert seen == [(2_000_000, 1)]


def test_a_matrix_is_turned_in_bands():
    matrix = sparse.random_array((3000, 200), density=0.1, rng=0, format="csr", dtype=np.float32)
    with working_within("1MB"):
        turned = transposed(matrix)
    assert is_mapped(turned.data)
    np.testing.assert_array_equal(turned.toarray(), matrix.toarray().T)

"""Both sides of the page that sets gensim's and FAISS's calls beside ours are run."""

import random
import re
from pathlib import Path

import faiss
import numpy as np
import pytest
from gensim import models
from gensim.models.doc2vec import TaggedDocument

PAGE = (Path(__file__).parents[1] / "docs/from-gensim-and-faiss.md").read_text(encoding="utf-8")
TASKS, SAME_ANSWERS, FAISS = (
    re.findall(r"^\| `(.*)` \| `(.*)` \|$", table, re.MULTILINE) for table in PAGE.split("|---|---|")[1:]
)


@pytest.mark.filterwarnings("ignore:Call to deprecated `init_sims`")  # gensim's own call
def test_gensim(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("questions.txt").write_text(": family\nman king woman queen\n")
    Path("pairs.tsv").write_text("man\twoman\t8\nking\tqueen\t9\nman\tqueen\t2\n")
    words, draw = ["man", "woman", "king", "queen", *"abcdefghijklmnop"], random.Random(0)
    sentences = [draw.sample(words, 6) for _ in range(60)]
    model = models.Word2Vec(sentences, vector_size=16, workers=1)
    names = vars(models) | {"TaggedDocument": TaggedDocument, "sentences": sentences, "store": store}
    names |= {"model": model, "wv": model.wv, "space": store.import_vectors("same", model.wv)}
    assert min(len(TASKS), len(SAME_ANSWERS)) >= 10
    for line in SAME_ANSWERS:
        theirs, ours = (eval(code, names) for code in line)
        if hasattr(ours, "rows"):
            assert [hit.key for hit in ours] == [key for key, _ in theirs], line
            theirs, ours = ([hit[1] for hit in hits] for hits in (theirs, ours))
        assert ours == theirs if line[1] == "space.keys" else np.allclose(ours, theirs, 1e-3, 1e-5), line
    for line in TASKS:
        exec("\n".join(line), names)


def test_faiss(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).normal(scale=0.5, size=(200, 16)).astype(np.float32)
    q = x[:3] + np.float32(0.1)
    names = {"faiss": faiss, "np": np, "store": store, "x": x, "q": q}
    assert len(FAISS) >= 10
    for line in FAISS:
        exec("\n".join(line), names)
    index, space = names["index"], names["space"]
    (squares, ids), (keys, scores) = index.search(q, 10), space.similar_many(q, k=10, exact=True)
    assert (keys.astype(int) == ids).all()
    np.testing.assert_allclose(scores**2, squares, 1e-4)
    within = space.similar_many(q, threshold=2.0, exact=True).to_arrow()["key"].to_pylist()
    assert sorted(map(int, within)) == sorted(index.range_search(q, 4.0)[2])

"""What an editor, a type checker and `help` know of the API, and how errors name its options."""

import inspect
import pydoc
import re
import runpy
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest
from mypy import api as mypy

import x2vec

ROOT = Path(__file__).parents[2]
SCRIPT = """
import x2vec

store = x2vec.open()
space = store.train_words("w", "text.txt", dim=50, method="cbow", min_count=2)
store.train_words("w", "text.txt", dimm=5)  # wrong
store.train_words("w", "text.txt", dim="big")  # wrong
store.train_words("w", "text.txt", method="glove")  # wrong
groups: x2vec.Clustering = space.cluster(k="auto", method="gmm")
space.cluster(n_clusters=3)  # wrong
space.map("umbra")  # wrong
key: str = space.similar("king", k=3, where="count > 5")[0].key
space.similar("king", treshold=0.5)  # wrong
space.similar("king")[0].kye  # wrong
space.simliar("king")  # wrong
x2vec.Clusterin  # wrong
"""


def test_mypy_rejects_the_wrong_lines_of_a_script_and_no_others(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    (script := tmp_path / "script.py").write_text(SCRIPT)
    options = ["--follow-imports", "silent", "--cache-dir", str(tmp_path / "cache")]
    report = mypy.run([str(script), *options])[0]
    rejected = set(map(int, re.findall(r"script\.py:(\d+): error", report)))
    assert rejected == {number for number, line in enumerate(SCRIPT.split("\n"), 1) if "# wrong" in line}
    assert (ROOT / "x2vec/py.typed").exists()


def test_the_generated_types_are_current():
    for path, expected in runpy.run_path(str(ROOT / "docs/make_option_types.py"))["files"]().items():
        assert path.read_text(encoding="utf-8") == expected, "run `make docs`"


def test_only_what_takes_any_kind_or_analysis_has_untyped_options():
    members = [pair for owner in (x2vec.Store, x2vec.Space) for pair in inspect.getmembers(owner, callable)]
    hints = {name: getattr(member, "__annotations__", {}).get("options") for name, member in members}
    assert {name for name, hint in hints.items() if hint and "Unpack" not in hint} == {"train", "analyse"}


def test_help_lists_the_options(store):
    assert "min_count: Leave out keys that occur fewer times" in pydoc.render_doc(store.train_items)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": 0}, "`min_count`"),
        ({"vector_size": 8}, 'Did you mean "dim"'),
        ({"workers": 2}, 'Did you mean "threads"'),
        ({"method": "svd", "learning_rate": 0.1}, "`method` svd does not use `learning_rate`"),
    ],
)
def test_errors_spell_options_as_python_does(store, options, message):
    with pytest.raises(x2vec.UsageError, match=message) as error:
        store.train_words("w", ["a b c"], **options)
    assert "--" not in str(error.value)


def test_the_command_line_keeps_its_own_spelling(cli):
    assert "--min-count" in cli("train", "words", "w", "absent.txt", "--min-count", "0").err


def test_a_users_text_is_not_respelt(store):
    with pytest.raises(x2vec.NotFoundError, match='"--min-count" is not in s'):
        store.import_vectors("s", [[1.0], [2.0]]).similar("--min-count")


def test_other_names_get_a_hint(store):
    with pytest.raises(x2vec.UsageError, match='Did you mean "words"'):
        store.train("word", "w", ["a b c"])
    space = store.import_vectors("s", [[1.0], [2.0]])
    with pytest.raises(x2vec.UsageError, match='Did you mean "k"'):
        space.cluster(n_clusters=2)
    with pytest.raises(x2vec.UsageError, match='Did you mean "k"'):
        space.similar("0", topn=2)


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("x2vec", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)

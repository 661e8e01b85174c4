"""The manual is true: its commands run, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page):
    """The `$ x2vec` lines of each console block that starts from the bundled samples."""
    blocks = re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    lines = [
        line for block in blocks if " corpora/" in block for line in block.replace("\\\n", "").splitlines()
    ]
    return [shlex.split(line, comments=True)[2:] for line in lines if line.startswith("$ x2vec ")]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_run(page, cli, tmp_path, monkeypatch):
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    monkeypatch.chdir(tmp_path)
    for command in commands(page):
        result = cli(*command)
        assert result.status == 0, (command, result.err)


def test_the_demo_trains_three_spaces_and_its_suggestions_work(cli, store):
    result = cli("demo")
    assert result.status == 0, result.err
    assert list(store) == ["demo-penguins", "demo-shop", "demo-words"]
    assert "ROSES REGENCY TEACUP AND SAUCER" in result.out
    words = store["demo-words"]
    assert words.similarity("guitar", "violin") > words.similarity("guitar", "ocean") + 0.15
    suggestions = re.findall(r"^  x2vec ((?:similar|find|info) .*)", result.out, re.MULTILINE)
    assert [cli(*shlex.split(line)).status for line in suggestions] == [0, 0, 0]


def test_links_lead_somewhere_and_every_page_is_listed():
    links = {
        page: {
            (page.parent / to).resolve()
            for to in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
        }
        for page in PAGES
    }
    assert [target for targets in links.values() for target in targets if not target.exists()] == []
    assert set(PAGES[1:]) <= links[PAGES[0]]


def test_the_reference_is_current():
    expected = runpy.run_path(str(ROOT / "docs/make_reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text(encoding="utf-8") == expected, "run `make docs`"

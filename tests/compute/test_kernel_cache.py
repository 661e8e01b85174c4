"""The cache of machine code follows the source, and survives damage."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core import config

import x2vec
from x2vec.compute.jit import kernel

PACKAGE = Path(x2vec.__file__).parent
MODULES = {
    "caller": """
from x2vec.compute.jit import kernel
from x2vec.planted import (
    callee,
)

@kernel
def answer(number):
    return callee.scaled(number)
""",
    "callee": """
from x2vec.compute.jit import inline
from x2vec.planted.constants import FACTOR

@inline
def scaled(number):
    return FACTOR * number
""",
    "constants": "FACTOR = 2\n",
    "unrelated": "FACTOR = 2\n",
}
ASK = "from x2vec.planted.caller import answer; print(answer(10), len(answer.stats.cache_hits))"


def test_a_kernel_is_compiled_again_when_and_only_when_its_dependencies_change(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "x2vec", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "planted").mkdir()
    for name, source in MODULES.items():
        (package / "planted" / f"{name}.py").write_text(source)

    def ask():
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        printed = subprocess.check_output([sys.executable, "-B", "-c", ASK], cwd=tmp_path, env=environment)
        return tuple(map(int, printed.split()))

    def after_editing(file, old, new):
        (package / file).write_text((package / file).read_text().replace(old, new))
        return ask()

    assert ask() == (20, 0)
    assert after_editing("planted/unrelated.py", "2", "3") == (20, 1)
    assert after_editing("planted/callee.py", "*", "+") == (12, 0)
    assert after_editing("planted/constants.py", "2", "3") == (13, 0)
    assert after_editing("compute/jit.py", '"afn"', '"ninf"') == (13, 0)
    assert ask() == (13, 1)


def test_the_search_for_imports_finds_all_that_python_sees():
    from x2vec.compute.kernel_cache import dependencies

    checked = 0
    for file in PACKAGE.rglob("*.py"):
        source = file.read_text("utf-8")
        if "compute.jit import" not in source:
            continue
        module = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        found = dependencies(module)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                assert not [name for name in node.names if name.name.startswith("x2vec")], module
            if isinstance(node, ast.ImportFrom):
                assert not node.level, module
                assert node.module in found or not node.module.startswith("x2vec"), module
        checked += 1
    assert checked > 15


def double(number):
    return 2 * number


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_file_is_written_again(folder, suffix, kept):
    kernel(double)(2)
    (file,) = folder.rglob(f"*.{suffix}")
    os.truncate(file, int(file.stat().st_size * kept))
    recovering, recovered = kernel(double), kernel(double)
    assert recovering(2) == recovered(2) == 4
    assert not recovering.stats.cache_hits
    assert recovered.stats.cache_hits


def test_a_data_file_of_other_code_is_not_run(folder):
    compiled = kernel(double)
    assert (compiled(2), compiled(2.25)) == (4, 4.5)
    for_integers, for_floats = sorted(folder.rglob("*.nbc"))
    shutil.copyfile(for_integers, for_floats)
    assert kernel(double)(2.25) == 4.5

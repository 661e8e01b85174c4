import os
import shutil
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from click.shell_completion import ShellComplete

from x2vec.cli.main import program


def offered(*words):
    found = ShellComplete(program, {}, "x2vec", "_X2VEC_COMPLETE").get_completions(
        list(words[:-1]), words[-1]
    )
    return [item.value if item.type == "plain" else item.type for item in found]


def commands(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from (
            commands(command, (*path, name))
            if isinstance(command, click.Group)
            else [((*path, name), command)]
        )


def test_commands_choices_and_spaces_are_offered(cli, store, tmp_path):
    store.import_vectors("wiki", np.eye(2))
    assert offered("simil") == ["similar", "similarity"]
    assert offered("train", "w") == ["words"]
    assert offered("cluster", "wiki", "--linkage", "c") == ["complete", "centroid"]
    assert offered("similar", "w") == offered("train", "words", "") == ["wiki"]
    (tmp_path / "file").touch()
    assert offered("--store", str(tmp_path / "other"), "info", "") == []
    assert offered("info", "--store", str(tmp_path / "file"), "") == []


def test_every_file_is_completed_as_one():
    files = [
        (path, parameter)
        for path, command in commands(program)
        for parameter in command.params
        if "FILE" in parameter.make_metavar(click.Context(command))
    ]
    assert len(files) > 30
    assert [(path, each.name) for path, each in files if not isinstance(each.type, click.Path)] == []


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_a_space_without_loading_a_numeric_library(store):
    store.import_vectors("wiki", np.eye(2))
    script = """source <(x2vec completion bash); COMP_WORDS=(x2vec similar w); COMP_CWORD=2
        PYTHONPROFILEIMPORTTIME=1 _x2vec_completion x2vec; echo "${COMPREPLY[@]}" """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "X2VEC_STORE": str(store.path)}
    done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "wiki\n"
    assert "click" in done.stderr
    assert not any(name in done.stderr for name in ("numpy", "duckdb", "pyarrow"))

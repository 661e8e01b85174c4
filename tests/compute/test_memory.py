import pytest

from x2vec import DataError
from x2vec.compute import memory


@pytest.fixture
def machine(tmp_path, monkeypatch):
    (tmp_path / "meminfo").write_text("MemTotal: 64000000 kB\nMemAvailable:   8000000 kB\n")
    monkeypatch.setattr(memory, "_MEMINFO", tmp_path / "meminfo")
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    return tmp_path


@pytest.mark.parametrize("names", memory._CGROUP_FILES)
def test_a_container_limits_what_is_free_but_its_cached_files_do_not(machine, names):
    assert memory.available_memory() == 8_192_000_000
    (machine / "memory").mkdir()
    for name, text in zip(names, ("2000\n", "1500\n", "inactive_file 300\nactive_file 100\n"), strict=True):
        (machine / name).write_text(text)
    assert memory.available_memory() == 900


def test_only_a_step_that_is_too_large_is_refused(machine):
    (machine / "memory.max").write_text("max\n")
    (machine / "memory.current").write_text("5\n")
    memory.require_memory(8e9, "A step", "Try less.")
    with pytest.raises(
        DataError, match=r"A step needs about 9.0 GB of memory, and 8.2 GB is free. Try less."
    ):
        memory.require_memory(9e9, "A step", "Try less.")

import os
import tempfile

import pytest
from numba.core import caching, config

from x2vec.compute.jit import kernel

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")


def double(number):
    return 2 * number


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where the cache should go when neither the package nor the home folder can be written."""
    for locator in caching.InTreeCacheLocator, caching.UserWideCacheLocator:
        monkeypatch.setattr(locator, "from_function", lambda *_: None)
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"x2vec-kernels-{os.getuid()}"


def test_a_read_only_install_caches_in_the_temporary_folder(folder):
    first, second = kernel(double), kernel(double)
    assert first(2) == second(2) == 4
    assert second.stats.cache_hits
    assert list(folder.rglob("*.nbc"))


@pytest.mark.parametrize("link", [False, True])
def test_a_folder_that_others_could_have_filled_is_not_used(folder, link):
    target = folder.with_name("elsewhere") if link else folder
    target.mkdir()
    target.chmod(0o700 if link else 0o777)
    if link:
        folder.symlink_to(target)
    assert kernel(double)(2) == 4
    assert list(target.iterdir()) == []

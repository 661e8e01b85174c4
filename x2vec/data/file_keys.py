"""Keys for things that each fill a file: documents and images."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path


def name_text(name: str) -> str:
    """A file's name as text, with escapes for bytes that are none."""
    return os.fsencode(name).decode(errors="backslashreplace")


def file_keys(files: Sequence[Path], folders: Sequence[Path] = ()) -> list[str]:
    """Each file's path below the folder that holds all of `files` and `folders`, composed (NFC)."""
    whole = [os.path.abspath(path) for path in (*files, *folders)]  # noqa: PTH100 (a link keeps its own name)
    names = whole[: len(files)]
    root = os.path.commonpath([*map(os.path.dirname, names), *whole[len(files) :]])
    keys = [name_text(name[len(root) :].lstrip(os.sep).replace(os.sep, "/")) for name in names]
    composed = [unicodedata.normalize("NFC", key) for key in keys]
    files_of = Counter(composed)  # two files may differ in that alone
    return [new if files_of[new] == 1 else old for old, new in zip(keys, composed, strict=True)]

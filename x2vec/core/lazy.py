"""Naming code without importing it, so that each command loads only what it uses."""

from pkgutil import resolve_name
from typing import Any


def load(target: str) -> Any:
    """The module or object that `"embedding.svd:fit"` names inside this package."""
    return resolve_name(f"x2vec.{target}")

"""Listing each method's options in its docstring, for `help`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Documented = TypeVar("Documented", bound=Callable[..., object])

# By the name of a class in `options`, a line for each of its options. `make docs` writes both files.
_LINES: dict[str, list[str]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())


def lists_options(function: Documented) -> Documented:
    """For a function with `**options: Unpack[typed.NAME]`, in a module whose annotations stay text."""
    name = function.__annotations__["options"].removeprefix("Unpack[typed.").removesuffix("]")
    function.__doc__ = "\n        ".join([(function.__doc__ or "").rstrip(), "", "Options:", *_LINES[name]])
    return function

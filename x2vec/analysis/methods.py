"""Choosing one of an analysis's methods, with its options. Light: `--help` loads this module."""

from collections.abc import Mapping
from typing import Any

from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.settings import Settings, flag, split_options


def parse_method(methods: Mapping[str, type[Settings]], method: str, options: Mapping[str, Any]) -> Any:
    """The settings of one of `methods`. None stands for an option that was not given."""
    if not isinstance(method, str) or method not in methods:
        raise UsageError(f"--method cannot be {quoted(method)}. Choose from {listed(methods)}.")
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        users = [other for other, model in methods.items() if name in model.model_fields]
        if users and method not in users:
            raise UsageError(f"--method {method} does not use {flag(name)}. It is for {listed(users)}.")
    return split_options(given, methods[method])[0]

"""JSON for the command line, the service and the explorer."""

from decimal import Decimal

import orjson

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_NON_STR_KEYS


def _plain(value: object) -> object:
    return orjson.Fragment(format(value, "f")) if isinstance(value, Decimal) else str(value)


def encoded(content: object, indent: bool = False) -> bytes:
    """A number that is not finite is null, and a value that JSON lacks is text."""
    return orjson.dumps(content, _plain, _OPTIONS | (orjson.OPT_INDENT_2 if indent else 0))

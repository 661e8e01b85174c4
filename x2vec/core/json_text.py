"""JSON for the command line, the service and the explorer."""

from decimal import Decimal

import orjson

from x2vec.core.errors import whole_characters

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_NON_STR_KEYS


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return orjson.Fragment(format(value, "f"))
    if hasattr(value, "tolist"):  # an array that is not contiguous
        return value.tolist()
    return list(value) if isinstance(value, tuple) else str(value)


def _encodable(value: object) -> object:
    """orjson refuses numbers past 64 bits, and the surrogates that an undecodable file name leaves."""
    match value:
        case dict():
            return {_encodable(key) if isinstance(key, str) else key: _encodable(value[key]) for key in value}
        case list() | tuple():
            return [_encodable(each) for each in value]
        case str():
            return whole_characters(value)
        case int() if value.bit_length() >= 64:
            return orjson.Fragment(str(value))
    return value


def encoded(content: object, indent: bool = False) -> bytes:
    """A number that is not finite is null, and a value that JSON lacks is text."""
    options = _OPTIONS | (orjson.OPT_INDENT_2 if indent else 0)
    try:
        return orjson.dumps(content, _plain, options)
    except orjson.JSONEncodeError:
        return orjson.dumps(_encodable(content), _plain, options)

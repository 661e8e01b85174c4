"""Amounts of memory as people type and read them. The imports are late, as kernels import this module."""

_LEAST = 1_000_000


def size_in_bytes(size: str) -> int:
    """The bytes in "500MB", "2G" or "1.5GiB". The `ValueError` is worded for a settings validator."""
    from pydantic import ByteSize, TypeAdapter, ValidationError

    try:
        count = int(TypeAdapter(ByteSize).validate_python(size))
    except ValidationError:
        count = 0
    if count < _LEAST:
        raise ValueError("it should be a number and a unit, such as 500MB or 4GB, and at least 1MB")
    return count


def size_text(count: float) -> str:
    from rich.filesize import decimal

    return decimal(int(count))

"""The store's own JSON files. Each names its format, and starts with a checksum of the rest."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from x2vec.core.errors import DamagedError, StoreError
from x2vec.data.files import replacing

FORMAT = 2

_CHECKSUM = re.compile(rb'\{"sha256": "([0-9a-f]{64})",')


def write_json(path: Path, content: Mapping[str, object]) -> None:
    rest = json.dumps({"format": FORMAT, **content}, indent=1).encode().removeprefix(b"{")
    with replacing(path) as scratch:
        scratch.write_bytes(b'{"sha256": "%b",%b' % (hashlib.sha256(rest).hexdigest().encode(), rest))


def read_json(path: Path) -> dict[str, Any]:
    """The content of a sound file, if this release knows its format."""
    data = path.read_bytes()
    checksum = _CHECKSUM.match(data)
    try:
        if checksum and hashlib.sha256(data[checksum.end() :]).hexdigest().encode() != checksum[1]:
            raise ValueError("its checksum does not match")
        content = dict(json.loads(data))
        if content["format"] > FORMAT:
            raise StoreError(
                f"{path} has store format {content['format']}; this x2vec reads up to {FORMAT}. "
                "Upgrade x2vec."
            )
        if not checksum and content["format"] != 1:  # format 1 had none
            raise ValueError("it has no checksum")
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedError(f"{path} is damaged ({error}).") from None
    content.pop("sha256", None)
    return content

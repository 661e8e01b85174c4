"""The customers who have been erased from a space. No version owns the list, so no rollback undoes it."""

import hashlib
import re
import secrets
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from x2vec.core.errors import DamagedError
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.json_files import read_json, write_json

_FILE = "forgotten.json"
_FLOATED = re.compile(r"^(-?\d+)[.,]0$")  # an export with missing ids writes the id 17850 as 17850.0


@dataclass(frozen=True)
class Forgotten:
    """Salted hashes of the ids: enough to recognise one in a later export, without holding it."""

    salt: str
    hashes: tuple[str, ...]  # only ever appended to

    @classmethod
    def read(cls, folder: SpaceFolder) -> Self:
        try:
            content = read_json(folder.path / _FILE)
        except FileNotFoundError:
            return cls(secrets.token_hex(16), ())
        except DamagedError as error:
            advice = "Copy it from a backup; or delete it, and `x2vec forget` those customers again."
            raise DamagedError(f"{error.message} It lists the erased customers. {advice}") from None
        return cls(content["salt"], tuple(content["hashes"]))

    def write(self, folder: SpaceFolder) -> None:
        write_json(folder.path / _FILE, {"salt": self.salt, "hashes": self.hashes})

    def _hash(self, user: str) -> str:
        spelling = _FLOATED.sub(r"\1", unicodedata.normalize("NFC", user.strip()))
        return hashlib.blake2b((self.salt + spelling).encode(errors="replace"), digest_size=16).hexdigest()

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.hashes)

    def __contains__(self, user: str) -> bool:
        return self._hash(user) in self._known

    def __len__(self) -> int:
        return len(self.hashes)

    def joined(self, other: Self) -> Self | None:
        """Ours, and then the others'; None if two lists were begun apart, as their hashes then differ."""
        if self and other and self.salt != other.salt:
            return None
        return replace(self if self else other, hashes=tuple(dict.fromkeys([*self.hashes, *other.hashes])))

    def including(self, users: Iterable[str]) -> Self:
        return replace(self, hashes=tuple(dict.fromkeys([*self.hashes, *map(self._hash, users)])))

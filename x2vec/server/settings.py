"""The options and the limits of the service. Light: `--help` loads this module."""

import ipaddress
import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from x2vec.core.settings import Settings

MAX_BODY = 4 * 2**20  # bytes
MAX_HEAD = 2**20  # bytes of a request's address and headers
MAX_K = 1000
MAX_BATCH = 1000  # keys, vectors or rows in one request
MAX_HITS = 100_000  # in one bulk answer
MAX_PAGE = 100_000  # keys in one page of a map or of clusters
MAX_CELLS = 2_000_000  # rows times columns of a table in a request

_ORIGIN = re.compile(r"https?://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]+)?")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class ServeSettings(Settings):
    host: str = Field(
        "127.0.0.1", min_length=1, description="The address to listen on. Beyond loopback, needs a token."
    )
    port: int = Field(8000, ge=0, le=65_535, description="The port; 0 takes a free one.")
    workers: int = Field(1, ge=1, le=256, description="Processes that answer; they share mapped indexes.")
    write: bool = Field(False, description="Let the token's holder add, remove, and store maps and clusters.")
    token: str | None = Field(
        None,
        repr=False,
        description="The bearer token that requests must send. "
        "Default: $X2VEC_TOKEN, which other users cannot see.",
    )
    allow_host: tuple[str, ...] = Field(
        (), description="Also answer to this name in the Host header. Needs a token."
    )
    allow_origin: tuple[str, ...] = Field(
        (), description="Let pages from this origin call the API: https://shop.example."
    )

    @property
    def is_public(self) -> bool:
        return not is_loopback(self.host)

    @field_validator("allow_origin")
    @classmethod
    def _origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        origins = tuple(origin.lower().removesuffix("/") for origin in origins)
        if not all(map(_ORIGIN.fullmatch, origins)):
            raise ValueError("an origin is a scheme and a host, such as https://shop.example")
        return origins

    @model_validator(mode="after")
    def _has_token(self) -> Self:
        needs_token = {
            "--write": self.write,
            "Listening beyond loopback": self.is_public,
            "--allow-host": bool(self.allow_host),  # another name is how callers from elsewhere arrive
        }
        for option, is_used in needs_token.items():
            if is_used and self.token is None:
                raise ValueError(f"{option} needs a token. Set X2VEC_TOKEN to a long random text")
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise ValueError("The token should be printable ASCII without spaces")
        return self

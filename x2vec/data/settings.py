"""The options that every reader of files shares."""

import codecs

from pydantic import Field, field_validator

from x2vec.core.settings import Settings


class SourceSettings(Settings):
    encoding: str = Field(
        default="utf-8-sig",
        description="Text encoding, such as cp1252 or utf-16. The default is UTF-8, with or without a mark.",
    )

    @field_validator("encoding")
    @classmethod
    def _codec(cls, name: str) -> str:
        try:
            "".encode(name)  # also refuses codecs that are not for text, such as base64
        except (LookupError, ValueError):
            raise ValueError("it should name a text encoding, such as utf-8, cp1252 or utf-16") from None
        name = codecs.lookup(name).name
        return "utf-8-sig" if name == "utf-8" else name

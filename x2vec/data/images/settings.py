"""The options that bring images to one size."""

import re

from pydantic import Field, field_validator

from x2vec.core.settings import Settings


class ArraySettings(Settings):
    array: str | None = Field(None, description="The array of an .npz file that holds the images.")


class ImageSettings(ArraySettings):
    size: str | None = Field(
        None, description="WIDTHxHEIGHT, such as 92x112. Default: the commonest size, shrunk if it is large."
    )
    grey: bool = Field(False, description="Drop colour. By default it is kept if any image has it.")

    @field_validator("size", mode="before")
    @classmethod
    def _two_lengths(cls, size: object) -> object:
        if size is None:
            return None
        text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
        if not (match := re.fullmatch(r" *([1-9]\d{0,3})(?: *[xX×] *([1-9]\d{0,3}))? *", text)):
            raise ValueError("it should be a width and a height, such as 92x112")
        return f"{match[1]}x{match[2] or match[1]}"

    @property
    def shape(self) -> tuple[int, int] | None:
        """(height, width)."""
        if self.size is None:
            return None
        width, height = self.size.split("x")
        return int(height), int(width)

"""The options that say which columns of a sales export or click log mean what."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from x2vec.core import durations
from x2vec.core.options import flag
from x2vec.data.tables.settings import TableSettings


class EventSettings(TableSettings):
    item: str | None = Field(None, description="The column of item ids.")
    basket: str | None = Field(None, description="The column of order ids. A basket's items have no order.")
    session: str | None = Field(
        None, description="The column of session or visitor ids. Items follow --time, or else the rows."
    )
    gap: str | None = Field(None, description="Cut a session or basket at a pause longer than this: 30m, 2h.")
    time: str | None = Field(None, description="The column of dates or times.")
    user: str | None = Field(None, description="The column of customer ids, for `recommend --user`.")
    label: str | None = Field(None, description="The column of item names, here or in --attributes.")
    attributes: Path | Any | None = Field(
        None, description="A table of products, joined on the item ids: columns for filters and new items."
    )
    attributes_key: str | None = Field(
        None, description="The column of item ids in --attributes. By default it is found by name or values."
    )
    fill: bool = Field(
        True,
        description="Whether a value on an order's or a product's first row only holds for its other rows.",
    )
    keep_returns: bool = Field(False, description="Count the rows with a negative quantity as sales.")
    per_line: bool = Field(False, description="Each line is one basket, as a CSV row of any length.")

    @field_validator("gap")
    @classmethod
    def _duration(cls, gap: str | None) -> str | None:
        if gap is not None:
            durations.seconds(gap)
        return gap

    @field_serializer("attributes")
    def _name(self, source: Any) -> str | None:
        if source is None:
            return None
        return str(source) if isinstance(source, str | Path) else "(a table)"

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.attributes_key is not None and self.attributes is None:
            raise ValueError("--attributes-key needs --attributes")
        if self.per_line:
            about_columns = ["basket", "session", "gap", "time", "user"]
            for name in about_columns + (["item", "label"] if self.attributes is None else []):
                if getattr(self, name) is not None:
                    raise ValueError(
                        f"{flag(name)} needs named columns, so it cannot be used with --per-line"
                    )
        elif self.item is None or (self.basket is None) == (self.session is None):
            raise ValueError("Give --item with one of --basket and --session, or else --per-line")
        elif self.item.lower() == (self.basket or self.session or "").lower():
            raise ValueError("--item needs another column than the basket or session")
        elif self.gap is not None and self.time is None:
            raise ValueError("--gap needs --time")
        return self

    @property
    def group(self) -> str:
        """Which of the options names the groups."""
        return "basket" if self.session is None else "session"

    @property
    def gap_seconds(self) -> float | None:
        return gap_of({"gap": self.gap})


def gap_of(settings: Mapping[str, Any]) -> float | None:
    """The seconds of --gap in stored settings."""
    return None if settings.get("gap") is None else durations.seconds(settings["gap"])

"""The options that cut a time series into windows."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from x2vec.core import durations
from x2vec.data.tables.settings import TableSettings


def _length(value: object) -> object:
    if value is None:
        return None
    text = str(value).strip()
    if text.isascii() and text.isdecimal():
        return int(text)
    try:
        durations.seconds(text)
    except ValueError:
        raise ValueError("it should be a number of readings, or a time such as 30m, 2h or 1d") from None
    return text


Length = Annotated[int | str | None, BeforeValidator(_length)]


class SeriesSettings(TableSettings):
    time: str | None = Field(None, description="The column of times. Default: the first of dates, or none.")
    by: str | None = Field(None, description="The column that tells several series apart, such as a sensor.")
    columns: tuple[str, ...] = Field(
        (), description="The measurements: a name or a pattern. Default: every column of numbers."
    )
    ignore: tuple[str, ...] = Field((), description="Keep this column or pattern out of the vectors.")
    window: Length = Field(
        None, description="Readings in a window, or a time such as 1d. Default: a cycle, such as a day."
    )
    stride: Length = Field(None, description="From one window's start to the next. Default: one reading.")
    every: str | None = Field(None, description="First average the readings of each such time: 15m, 1h.")
    max_gap: Length = Field(
        None, description="Interpolate across gaps up to this long. Default: a tenth of the window."
    )
    close_gaps: bool = Field(False, description="Take the readings as consecutive, whatever their times.")
    shape_only: bool = Field(False, description="Scale each window on its own, so that its level is ignored.")

    @field_validator("columns", "ignore", mode="before")
    @classmethod
    def _several(cls, names: object) -> object:
        return (names,) if isinstance(names, str) else names

    @field_validator("every")
    @classmethod
    def _duration(cls, every: str | None) -> str | None:
        if every is not None and not durations.seconds(every):
            raise ValueError("it should be more than no time")
        return every

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.window in (0, 1) or self.stride == 0:
            raise ValueError("--window is at least 2, and --stride at least 1")
        return self

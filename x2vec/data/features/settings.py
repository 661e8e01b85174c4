"""The options that choose a table's keys and features."""

from pydantic import Field, field_validator

from x2vec.data.tables.settings import TableSettings


class FeatureSettings(TableSettings):
    key: str | None = Field(None, description="The column of keys. Default: row numbers, from 0.")
    label: str | None = Field(None, description="The column of display names.")
    columns: tuple[str, ...] = Field(
        (),
        description='Use only these columns as features: a name or a pattern, such as "pixel*". '
        "A column named in full is used even if it looks like an id.",
    )
    ignore: tuple[str, ...] = Field((), description="Keep this column or pattern out of the vectors.")
    categorical: tuple[str, ...] = Field((), description="Take this column or pattern as categories.")
    standardize: bool = Field(True, description="Whether to scale each column of numbers to unit variance.")

    @field_validator("columns", "ignore", "categorical", mode="before")
    @classmethod
    def _several(cls, names: object) -> object:
        return (names,) if isinstance(names, str) else names

"""The options of recommending and of evaluating recommendations."""

from pydantic import Field, field_validator

from x2vec.core.settings import Settings


def as_id(value: object) -> str:
    """A data frame turns the id 17850 into 17850.0 when its column has gaps."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class RecommendSettings(Settings):
    where: str | None = Field(None, description='Only items that pass this filter: "stock > 0".')
    exclude: tuple[str, ...] = Field((), description="Never suggest this item.")
    user: str | None = Field(None, description="Draw on this customer's history.")
    repeats: bool = Field(False, description="With --user: also suggest what the customer has bought before.")
    explain: bool = Field(
        False, description="Name the items behind each suggestion, and their sales with it."
    )

    @field_validator("exclude", mode="before")
    @classmethod
    def _keys(cls, keys: object) -> object:
        many = hasattr(keys, "__iter__") and not isinstance(keys, str)
        return tuple(map(as_id, keys)) if many else (as_id(keys),)  # type: ignore[call-overload]

    @field_validator("user", mode="before")
    @classmethod
    def _id(cls, user: object) -> str | None:
        return None if user is None else as_id(user)


class ItemEvaluationSettings(Settings):
    k: int = Field(10, ge=1, le=1000, description="How many suggestions each question gets.")

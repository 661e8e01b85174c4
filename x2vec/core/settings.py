"""The base of every settings model. Flags, stored settings and the reference derive from its fields."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from x2vec.core.errors import UsageError, closest, did_you_mean, quoted


def flag(field: str) -> str:
    """The command-line spelling of an option."""
    return f"-{field}" if len(field) == 1 else "--" + field.replace("_", "-")


class Settings(BaseModel):
    """Options with their defaults, bounds and help (`Field(description=...)`)."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        """Validate `options`, or raise a one-line `UsageError`."""
        try:
            return cls(**options)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if not problem["loc"]:
                raise UsageError(f"{reason}.") from None
            name = flag(str(problem["loc"][0]))
            if problem["type"] == "missing":
                raise UsageError(f"{name} is required.") from None
            reason = reason.replace("Input should", "it should")
            raise UsageError(f"{name} cannot be {quoted(problem['input'])}: {reason}.") from None


def split_options(options: Mapping[str, Any], *models: type[Settings]) -> list[Any]:
    """Parse one flat set of options into each of `models`. An option that none has is an error.

    `None` stands for an option that was not given.
    """
    known = {name for model in models for name in model.model_fields}
    for name in options.keys() - known:
        raise UsageError(f"There is no option {quoted(name)}.{did_you_mean(closest(name, known))}")
    given = {name: value for name, value in options.items() if value is not None}
    return [model.parse({n: v for n, v in given.items() if n in model.model_fields}) for model in models]

"""The base of every settings model. Flags, stored settings and the reference derive from its fields."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from x2vec.core.errors import UsageError, quoted
from x2vec.core.options import Option, flag, given, refuse_unknown


class Settings(BaseModel):
    """Options with their defaults, bounds and help (`Field(description=...)`)."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def options(cls) -> dict[str, Option]:
        """A model's own fields say most about it, so they come before those that it inherits."""
        declared = [name for base in cls.__mro__ for name in vars(base).get("__annotations__", ())]
        fields = {
            name: cls.model_fields[name]
            for name in (*declared, *cls.model_fields)
            if name in cls.model_fields
        }
        return {name: Option(f.annotation, f.default, f.description or "") for name, f in fields.items()}

    @classmethod
    def parse(cls, options: Mapping[str, object]) -> Self:
        """Validate `options`, or raise a one-line `UsageError`."""
        refuse_unknown(options, cls.model_fields)
        try:
            return cls(**given(options))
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

    @classmethod
    def take(cls, options: dict[str, object]) -> Self:
        """`parse` those of `options` that belong to this model, and remove them."""
        return cls.parse({name: options.pop(name) for name in cls.model_fields if name in options})

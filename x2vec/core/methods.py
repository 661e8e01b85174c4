"""The one shape of a table of methods, for trainings and analyses alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.options import Offered, flag, given, offered, refuse_unknown
from x2vec.core.settings import Settings

Code = TypeVar("Code")


@dataclass(frozen=True)
class Method(Generic[Code]):
    """The code is named as text, so that it is imported only when it runs."""

    settings: type[Settings]
    module: str
    abilities: tuple[str, ...] = ()  # what it can do that not every method of its table can
    function: str = "fit"

    @property
    def code(self) -> Code:
        """The module, which has the functions of its table's protocol."""
        return resolve_name(self.module)

    @property
    def fit(self) -> Callable[..., Any]:
        return resolve_name(f"{self.module}:{self.function}")


class Methods(dict[str, Method[Code]]):
    """By name; the first is the default. `unused` are options of their settings that have no meaning here."""

    def __init__(self, methods: Mapping[str, Method[Code]], unused: tuple[str, ...] = ()) -> None:
        super().__init__(methods)
        self.unused = unused

    @property
    def default(self) -> str:
        return next(iter(self))

    def able_to(self, ability: str) -> list[str]:
        return [name for name, method in self.items() if ability in method.abilities]

    def options(self) -> dict[str, Offered]:
        return dict(self._options)

    @cached_property
    def _options(self) -> dict[str, Offered]:
        return offered(skip=self.unused, **{name: method.settings for name, method in self.items()})

    def choose(self, method: object) -> str:
        """`method` if there is one of that name, or the default for None."""
        if method is None:
            return self.default
        if not isinstance(method, str) or method not in self:
            raise UsageError(f"--method cannot be {quoted(method)}. Choose from {listed(self)}.")
        return method

    def parse(self, method: str | None, options: Mapping[str, object]) -> Settings:
        """The settings of one method. An option that only others use is an error that names those."""
        method = self.choose(method)
        self.refuse_unknown(options)
        for name in given(options):
            users = [other for other, entry in self.items() if name in entry.settings.model_fields]
            if users and method not in users:
                raise UsageError(f"--method {method} does not use {flag(name)}. It is for {listed(users)}.")
        return self[method].settings.parse(given(options))

    def refuse_unknown(self, options: Mapping[str, object], *others: str) -> None:
        known = {name for method in self.values() for name in method.settings.model_fields}
        refuse_unknown(options, sorted(known.difference(self.unused).union(others, ["method"])))

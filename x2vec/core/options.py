"""Describing options, so that flags, HTTP schemas, Python's types and the reference have one source.

Those of long jobs are `Settings`. Those of queries are a `Query`, which does without pydantic: importing
that would add a third to a query's whole run.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Protocol, Self, TypeVar, Union, get_args, get_origin

from x2vec.core.errors import UsageError, closest, did_you_mean, quoted

Value = TypeVar("Value")

# What gensim and scikit-learn call our options.
_OTHER_NAMES = {
    "dim": ("vector_size", "size", "n_components"),
    "threads": ("workers", "n_jobs"),
    "k": ("n_clusters", "n_components", "topn", "n_neighbors"),
    "epochs": ("iter", "max_iter"),
    "iterations": ("max_iter", "n_iter"),
    "seed": ("random_state",),
    "learning_rate": ("alpha", "learning_rate_init"),
    "subsample": ("sample",),
    "noise_exponent": ("ns_exponent",),
    "method": ("sg",),
    "minus": ("negative",),
    "neighbours": ("n_neighbors",),
    "restarts": ("n_init",),
    "covariance": ("covariance_type",),
    "distance": ("metric",),
    "threshold": ("distance_threshold",),
    "share": ("contamination",),
    "min_ngram": ("min_n",),
    "max_ngram": ("max_n",),
}


class Option(NamedTuple):
    annotation: object
    default: object
    help: str


class Described(Protocol):
    @classmethod
    def options(cls) -> dict[str, Option]: ...


@dataclass(eq=False, repr=False)
class Query:
    """The options of one query. Each field is `Annotated[type, "Its help."]`."""

    @classmethod
    def options(cls) -> dict[str, Option]:
        found = {}
        for field in fields(cls):
            annotation, text = get_args(field.type)
            found[field.name] = Option(annotation, field.default, text)
        return found

    @classmethod
    def parse(cls, options: Mapping[str, object]) -> Self:
        try:
            return cls(**options)
        except TypeError:
            refuse_unknown(options, cls.options())
            raise


def flag(name: str) -> str:
    """How the command line, and so a message, spells an option."""
    return f"-{name}" if len(name) == 1 else "--" + name.replace("_", "-")


def given(options: Mapping[str, Value]) -> dict[str, Value]:
    """None stands for an option that was not given."""
    return {name: value for name, value in options.items() if value is not None}


def several(values: object) -> list[Any]:
    """One value or many, as a list."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def advice_on_option(unknown: str, known: Collection[str]) -> str:
    return did_you_mean(
        [name for name in known if unknown in _OTHER_NAMES.get(name, ())] or closest(unknown, known)
    )


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"There is no option {quoted(name)}.{advice_on_option(name, known)}")


def plain_types(annotation: object) -> Iterator[object]:
    """The members of a union, without their constraints."""
    if get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from plain_types(member)
    elif get_origin(annotation) is Annotated:
        yield from plain_types(get_args(annotation)[0])
    else:
        yield annotation


class Offered(NamedTuple):
    """An option as an interface offers it, for all the methods or kinds that have it."""

    types: list[object]  # without None
    defaults: list[object]
    help: str


def offered(
    *shared: type[Described], skip: Collection[str] = (), **alternatives: type[Described]
) -> dict[str, Offered]:
    """The options of the `shared` models, and of the `alternatives` by method or kind."""
    by_name: dict[str, dict[str, Option]] = {}
    for owner, model in (*(("", model) for model in shared), *alternatives.items()):
        for name, option in model.options().items():
            if name not in skip:
                by_name.setdefault(name, {})[owner] = option
    found = {}
    for name, by_owner in by_name.items():
        types = dict.fromkeys(each for option in by_owner.values() for each in plain_types(option.annotation))
        types.pop(NoneType, None)
        is_everywhere = "" in by_owner or len(by_owner) == len(alternatives)
        prefix = "" if is_everywhere else f"[{', '.join(by_owner)}] "
        text = next((option.help for option in by_owner.values() if option.help), "")
        defaults = [option.default for option in by_owner.values()]
        found[name] = Offered(list(types), defaults, prefix + text + _defaults_text(by_owner))
    return found


def _defaults_text(by_owner: Mapping[str, Option]) -> str:
    owners: dict[str, list[str]] = {}
    for owner, option in by_owner.items():
        owners.setdefault(
            str(option.default) if type(option.default) in (int, float, str) else "", []
        ).append(owner)
    if len(owners) == 1:
        text = next(iter(owners))
    else:
        text = "; ".join(f"{value} for {', '.join(names)}" for value, names in owners.items() if value)
    return f" Default: {text}." if text else ""

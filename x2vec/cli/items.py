"""The command that recommends, and the layout of an evaluation of items."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from x2vec.cli.options import command, name_argument, open_store, settings_options, show_option, showing
from x2vec.cli.output import emit_hits, print_table, wants_table
from x2vec.core.options import given
from x2vec.space.options import Recommend


@command()
@name_argument
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@show_option
@settings_options(Recommend)
def recommend(name: str, keys: tuple[str, ...], show: tuple[str, ...], **options: Any) -> None:
    """What goes with a basket, or comes next in a session.

    Give a session's KEYs from first to last. Scores only rank.
    """
    space = open_store()[name]
    hits = space.recommend(keys, **given(options))
    if wants_table():
        hits.details = [{field: _in_words(value) for field, value in row.items()} for row in hits.details]
    emit_hits(showing(space, hits, show))


def _in_words(value: Any) -> str:
    if value is True:
        return "yes"
    counts = ("" if each["together"] is None else f" ({each['together']:,} together)" for each in value)
    return "; ".join(
        (each["label"] or each["key"]) + count for each, count in zip(value, counts, strict=True)
    )


def print_evaluation(rows: Sequence[Mapping[str, Any]]) -> None:
    """A table for each kind of test query, with each measure beside its confidence interval."""

    def shown(row: Mapping[str, Any], measure: str) -> str | None:
        value, margin = row[measure], row.get(f"{measure}_ci")
        if value is None:
            return None
        return format(value, "+.3f" if measure == "lead" else ".3f") + (f" ±{margin:.3f}" if margin else "")

    measures = "hit_rate", "lead", "ndcg", "long_tail_hit_rate", "coverage"
    for kind, title in ("one", "Given one item"), ("cart", "Given the whole cart or session"):
        own = [row for row in rows if row["given"] == kind]
        print(f"{title} ({own[0]['questions']:,} test queries):")
        print_table(
            [{"model": row["model"], **{m: shown(row, m) for m in measures}} for row in own], indent="  "
        )
    print("lead is the hit rate less the best baseline's, on the same queries. ± is a 95% interval.")

"""The command that trains the bundled samples and shows what can be asked of them."""

import shlex
from pathlib import Path

import click

from x2vec.cli.options import global_options, open_store

_STEPS = [
    ("Words, from WordNet's definitions", "train words demo-words {}/wordnet_glosses.txt.xz --epochs 10"),
    ("", "similar demo-words guitar -k 5"),
    ("", "analogy demo-words man king woman -k 3"),
    (
        "Products, from what 4,372 customers bought",
        "train items demo-shop {}/retail_customers.csv.xz --per-line",
    ),
    ("", "similar demo-shop 'GREEN REGENCY TEACUP AND SAUCER' -k 3"),
    ("", "recommend demo-shop 'JAM MAKING SET WITH JARS' 'RECIPE BOX PANTRY YELLOW DESIGN' -k 5"),
    ("A table of penguins", "train table demo-penguins {}/penguins.csv --dim 4"),
    ("", "similar demo-penguins 0 -k 3 --where \"island = 'Dream'\""),
]
_NEXT = [
    "similar demo-words ocean",
    "find demo-shop teacup",
    "info demo-penguins",
    "cluster demo-penguins -k 3 --plot penguins.png",
    "serve",
    "train words mine my-text.txt",
    "--help",
]


def corpora() -> Path:
    """The samples lie inside the package when it is installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "corpora" if (package / "corpora").is_dir() else package.parent / "corpora"


@global_options
@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Train the bundled samples, show queries, and say what to try next."""
    root, store = context.find_root(), open_store()
    for title, line in _STEPS:
        if title:
            click.secho(f"\n{title}", bold=True)
        print(f"\n$ x2vec {line.format('corpora')}", flush=True)
        name, *arguments = (word.format(corpora()) for word in shlex.split(line))
        step = root.command.get_command(root, name)  # type: ignore[attr-defined]
        with step.make_context(name, arguments, parent=root) as inner:
            step.invoke(inner)
    option = f" --store {shlex.quote(context.meta['store'])}" if "store" in context.meta else ""
    print(f"\nThe three spaces are in {store.path}, and the samples in {corpora()}.")
    click.secho("Try next:\n", bold=True)
    print("\n".join(f"  x2vec {line}{option * (line != '--help')}" for line in _NEXT))

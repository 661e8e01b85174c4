"""Files that are set against a space. Every command reads them by the same rule."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from x2vec.cli.options import settings_options, stacked
from x2vec.core.errors import UsageError
from x2vec.core.options import flag, given
from x2vec.data.images.settings import ArraySettings
from x2vec.data.vectors.settings import ImportSettings
from x2vec.kinds.base import kind_named

if TYPE_CHECKING:
    import x2vec

new_input_options = stacked(
    click.option(
        "--vectors", is_flag=True, help="The file holds vectors, as for `import`, and not new inputs."
    ),
    click.option("--texts", is_flag=True, help="For words: the file holds lines to embed, and not vectors."),
    settings_options(ImportSettings, ArraySettings),
)


class NewFiles(NamedTuple):
    """The files hold what the space embeds, or vectors if it embeds nothing.

    Words take vectors too unless `texts` is set, since a file of word vectors would pass for text.
    """

    files: Sequence[str]
    vectors: bool
    texts: bool
    reading: dict[str, Any]

    @classmethod
    def take(cls, files: Sequence[str] | str | None, options: dict[str, Any], source: str) -> NewFiles:
        """Remove the `new_input_options` from `options`. `source` is how the command is given its files."""
        reading = given(
            {n: options.pop(n) for n in (*ImportSettings.model_fields, *ArraySettings.model_fields)}
        )
        modes = {name: options.pop(name) for name in ("vectors", "texts")}
        files = [files] if isinstance(files, str) else files or ()
        if not files and (unused := [*reading, *filter(modes.get, modes)]):
            raise UsageError(f"{flag(unused[0])} is for reading new inputs, and no {source} was given.")
        if all(modes.values()):
            raise UsageError("Give --vectors or --texts, not both.")
        return cls(files, reading=reading, **modes)

    def arguments(self, space: x2vec.Snapshot) -> dict[str, Any]:
        """`sources` or `vectors`, and the reading options, as the API takes them."""
        if not self.files:
            return {}
        kind = kind_named(space.kind)
        embeds = "train" in kind.abilities and "embed" in kind.abilities
        if self.texts and not (embeds and kind.holds_words):
            raise UsageError(f"--texts is for a space of words, and {space.name} is not one.")
        if self.texts or (embeds and not kind.holds_words and not self.vectors):
            return {"sources": list(map(Path, self.files)), **self.reading}
        if len(self.files) > 1:
            raise UsageError("Give one file of vectors.")
        return {"vectors": self.files[0], **self.reading}

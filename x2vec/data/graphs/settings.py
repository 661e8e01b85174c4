"""The options that say what an edge list's columns mean."""

from typing import Self

from pydantic import Field, model_validator

from x2vec.data.tables.settings import TableSettings


class GraphSettings(TableSettings):
    source: str | None = Field(
        None, description="The column where edges start. Default: source, or the first."
    )
    target: str | None = Field(None, description="The column where edges end. Default: target, or the next.")
    weight: str | None = Field(
        None, description="The column of weights. Default: weight, or the third if there is no header."
    )
    unweighted: bool = Field(False, description="Ignore weights.")
    directed: bool = Field(False, description="Follow edges from source to target only.")
    bipartite: bool | None = Field(
        None,
        description="Whether the two columns hold different things, whose keys then begin with the "
        "column's name. Default: if they are named like users and items, and share ids.",
    )
    comments: bool = Field(True, description="Whether lines that begin with # or % are comments.")

    @model_validator(mode="after")
    def _one_weight(self) -> Self:
        if self.unweighted and self.weight is not None:
            raise ValueError("Give --weight or --unweighted, not both")
        return self

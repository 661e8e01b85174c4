"""What needs no store."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Unpack

from x2vec.api.option_help import lists_options
from x2vec.core.types import Source

if TYPE_CHECKING:
    from x2vec.analysis.image.result import Segments
    from x2vec.api import options as typed
    from x2vec.kinds.words.cooccurrence import Cooccurrence


@lists_options
def cooccurrence(
    sources: Source,
    window: int = 5,
    min_count: int = 1,
    weighting: Literal["raw", "log", "ppmi"] = "raw",
    scheduler: object = None,
    **options: Unpack[typed.CooccurrenceOptions],
) -> Cooccurrence:
    """How often each pair of words lies within `window` in one sequence; or its "log" or "ppmi" weight."""
    from x2vec.kinds.words.cooccurrence import count

    return count(
        sources, {"window": window, "min_count": min_count, "weighting": weighting, **options}, scheduler
    )


@lists_options
def segment_image(image: Source, **options: Unpack[typed.SegmentOptions]) -> Segments:
    """The regions of a path, an array or a Pillow image, by spectral clustering."""
    from x2vec.analysis.image.result import segment

    return segment(image, options)

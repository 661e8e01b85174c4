"""Words in Chinese, Japanese, Thai, Khmer, Lao and Burmese, which put no spaces between them."""

# Spaces part words, and not phrases as in Thai, if ICU finds fewer words than this between them on average.
_PHRASE_WORDS = 2.0
_CLAUSES = 0.05  # or if more of the runs between them have over three words
_SPACES = tuple(space.encode() for space in " \t\u3000\u200b")


def words_of(run: str) -> list[str]:
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(run, "und"))


def with_spaces(runs: list[str], gaps: list[bytes]) -> list[str]:
    """`runs` with spaces between their words, unless they are split already. Run i lies after `gaps[i]`."""
    spaced = [" ".join(words_of(run)) for run in runs]
    lengths = [run.count(" ") + 1 for run in spaced]
    parted = [length for length, gap in zip(lengths, gaps[1:], strict=True) if gap in _SPACES]
    clauses = sum(length > 3 for length in parted)
    if (
        len(parted) < len(runs) / 4
        or sum(parted) >= _PHRASE_WORDS * len(parted)
        or clauses > _CLAUSES * len(parted)
    ):
        return spaced
    for at, run in enumerate(runs):  # a whole clause among the split text is still segmented
        if lengths[at] <= 3 or gaps[at].endswith(_SPACES) or gaps[at + 1].startswith(_SPACES):
            spaced[at] = run
    return spaced

"""Refusing a change that would lose what the user owns."""

from x2vec.core import progress
from x2vec.core.errors import DataError


class Losses:
    """Collects what one change cannot carry over, so that a refusal names all of it."""

    def __init__(self, space: str, force: bool) -> None:
        self._space, self.force = space, force
        self._found: list[tuple[str, str]] = []

    def add(self, what: str, advice: str = "") -> None:
        """`what` completes "this would lose ...", and `advice` is a whole sentence."""
        self._found.append((what, advice))

    def settle(self) -> None:
        """Raise a `DataError` for what has been added, or with `force` say that it is lost."""
        if not self._found:
            return
        lost = "; and ".join(what for what, _ in self._found)
        advice = "".join(dict.fromkeys(f" {advice}" for _, advice in self._found if advice))
        if not self.force:
            raise DataError(
                f"{self._space} stays as it is, since this would lose {lost}.{advice} "
                "--force goes ahead all the same."
            )
        progress.notice(f"As --force allows, {self._space} loses {lost}.")
        self._found.clear()

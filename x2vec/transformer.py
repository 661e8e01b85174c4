"""x2vec as a step of a scikit-learn pipeline."""

from collections.abc import Iterator, Sized
from os import PathLike
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from x2vec.api.store import Store
from x2vec.core.options import several
from x2vec.core.types import Source
from x2vec.data.tables.frames import is_pandas
from x2vec.kinds.base import kind_named

_NAME = "transformer"


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """`fit` is `Store.train` in a throwaway store, and `transform` is `embed` on the result, `space_`.

    `kind` is any that can embed, and the `options` are those of its training.
    """

    def __init__(self, kind: str = "table", **options: object) -> None:
        self.kind, self._options = kind, options

    def get_params(self, deep: bool = True) -> dict[str, object]:
        return {"kind": self.kind, **self._options}

    def set_params(self, **params: object) -> Self:
        self.kind = str(params.pop("kind", self.kind))
        self._options = self._options | params
        return self

    def fit(self, X: Source, y: object = None) -> Self:
        if "embed" not in (kind := kind_named(self.kind)).abilities:
            raise kind.unable("embed", "this")
        if len(getattr(X, "shape", ())) == 2:
            validate_data(self, X, skip_check_array=True)  # which notes its columns
        source, reading = self._as_source(X)
        self._store = Store(":memory:")
        self.space_ = self._store.train(self.kind, _NAME, source, **self._options | reading)  # type: ignore[arg-type]
        self._n_features_out = self.space_.dim
        return self

    def transform(self, X: Source) -> np.ndarray:
        """A row for each row, text or image; for each window of a series; for each new node of a graph."""
        check_is_fitted(self)
        source, reading = self._as_source(X)
        return np.asarray(self.space_.embed(source, **reading))

    def fit_transform(self, X: Source, y: object = None) -> np.ndarray:
        X = list(X) if isinstance(X, Iterator) else X
        self.fit(X)
        return np.array(self.space_) if kind_named(self.kind).embeds_only_new_keys else self.transform(X)

    def _as_source(self, X: Source) -> tuple[Source, dict[str, Any]]:
        """To scikit-learn, a column of strings is texts. A reader would take short ones for paths."""
        if is_pandas(X) and not cast(Any, X).index.is_unique:  # as in a bootstrap; no key is returned
            X = cast(Any, X).reset_index(drop=True)
        takes_texts = "text" in kind_named(self.kind).abilities
        width, names = getattr(X, "shape", ())[1:], getattr(self, "feature_names_in_", ())
        if takes_texts and width == (1,):
            X = np.asarray(X)[:, 0]
        elif isinstance(X, np.ndarray) and width == (len(names),):  # as other steps hand on a data frame
            return dict(zip(names, X.T, strict=True)), {}
        is_column = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
        if is_column and takes_texts and all(map(_is_cell, several(X))):
            return {"text": several(X)}, {"text_column": "text"}
        return X, {}

    def __getstate__(self) -> dict[str, object]:
        """The store's files go along, as the store itself does not outlive this process."""
        state = dict(vars(self))
        if state.pop("space_", None) is not None:
            root = self._store.path
            state["_store"] = {
                path.relative_to(root).as_posix(): path.read_bytes()
                for path in root.rglob("*")
                if path.is_file()
            }
        return state

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        if isinstance(files := state.get("_store"), dict):
            self._store = Store(":memory:")
            for name, content in files.items():
                (self._store.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self._store.path / name).write_bytes(content)
            self.space_ = self._store[_NAME]


def _is_cell(value: object) -> bool:
    """Text, a number or a missing value; not a list of tokens, a record or a path."""
    return isinstance(value, str) or not isinstance(value, Sized | PathLike)

"""The routes that ask a space something, or change it."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel

from x2vec.api.space import Space
from x2vec.core import progress
from x2vec.core.errors import UsageError
from x2vec.server import answers, schemas, scoring
from x2vec.server.gate import require_token, require_write
from x2vec.server.replies import Json
from x2vec.server.schemas import stamped
from x2vec.server.served import Served
from x2vec.server.spaces import Current

router = APIRouter(prefix="/spaces")
_SERVED_ABILITIES = ("recommend", "embed", "text")


@router.get("", response_model=list[answers.Summary])
def spaces(request: Request) -> Json:
    """One row for each space."""
    return Json(request.app.state.spaces.store.spaces())


@router.get("/{name}", response_model=answers.Summary)
def info(space: Current) -> Json:
    """A space's size, index, columns, settings and training report."""
    facts = space.info()
    del facts["notices"]  # those of a training name its files
    settings = facts["settings"]
    settings.pop("rows", None)  # a filter on the input may name customers
    if catalogue := settings.get("attributes"):  # the one path among the stored settings
        settings["attributes"] = PurePath(catalogue).name
    return Json(facts | {"abilities": [name for name in space.abilities if name in _SERVED_ABILITIES]})


def _question(
    path: str, kind: type[schemas.Question], answer: type[BaseModel], about: str, bulk: bool = False
) -> None:
    """Offer a question by POST and, unless it is `bulk`, by GET. Bulk ones wait for threads of their own."""

    async def ask(request: Request, space: Served, question: schemas.Question) -> Json:
        if question.names_a_customer:
            require_token(request, "A customer's history")
        limiter = request.app.state.bulk_threads if bulk else None
        return await to_thread.run_sync(lambda: Json(question.answer(space)), limiter=limiter)

    async def by_post(request: Request, space: Current, question: kind) -> Json:  # type: ignore[valid-type]
        return await ask(request, space, question)

    async def by_get(request: Request, space: Current, question: Annotated[kind, Query()]) -> Json:  # type: ignore[valid-type]
        return await ask(request, space, question)

    shared: dict[str, Any] = {"name": path, "response_model": answer, "description": about}
    router.post(f"/{{name}}/{path}", **shared)(by_post)
    if not bulk:
        router.get(f"/{{name}}/{path}", **shared)(by_get)


_question("similar", schemas.Similar, answers.Hits, "The nearest keys to keys, a vector or text.")
_question("similar_many", schemas.SimilarMany, answers.Neighbours, "`similar` for each query.", bulk=True)
_question("similarity", schemas.Similarity, answers.Score, "The score between two keys.")
_question("analogy", schemas.Analogy, answers.Hits, "a is to b as c is to what?")
_question("recommend", schemas.Recommend, answers.Hits, "What goes with a basket, or comes next.")
_question("find", schemas.Find, answers.Hits, "Keys by part of a key or label.")
_question("vectors", schemas.KeyVectors, answers.Vectors, "The stored vectors of keys.")
_question(
    "attributes", schemas.Attributes, answers.Attributes, "Every column that a filter may use, for keys."
)
_question("embed", schemas.Embed, answers.Vectors, "Vectors for new rows or texts.", bulk=True)
_question("outliers", scoring.Outliers, scoring.Scored, "New rows against the stored threshold.", bulk=True)
_question("predict", scoring.Predict, scoring.Predicted, "A column's values for new rows.", bulk=True)


async def _change(request: Request, space: Served, change: Callable[[Space], Space]) -> Json:
    spaces = request.app.state.spaces

    def publish() -> Json:
        with progress.recorded_notices() as notices:
            changed = change(Space(space.loaded).refresh())
        return Json(stamped(changed, keys=len(changed), notices=notices))

    answer = await to_thread.run_sync(publish, limiter=request.app.state.writing_threads)
    await spaces.catch_up(space.name)
    return answer


_WRITING: dict[str, Any] = {
    "response_model": answers.Changed,
    "dependencies": [Depends(require_write)],
}


@router.post("/{name}/add", **_WRITING)
async def add(request: Request, space: Current, new: schemas.Addition) -> Json:
    """Insert or replace vectors. Needs --write."""
    if len(new.keys) != len(new.vectors):
        raise UsageError(f"There are {len(new.vectors):,} vectors for {len(new.keys):,} keys.")
    attributes = new.attributes and schemas.checked_records(new.attributes)
    return await _change(request, space, lambda s: s.add(new.keys, new.vectors, new.labels, attributes))


@router.post("/{name}/remove", **_WRITING)
async def remove(request: Request, space: Current, old: schemas.AboutKeys) -> Json:
    """Take keys away; if one is unknown, none. Needs --write."""
    return await _change(request, space, lambda current: current.remove(old.asked))


@router.post("/{name}/forget", **_WRITING)
async def forget(request: Request, space: Current, erasure: schemas.Erasure) -> Json:
    """Erase customers from every version, and keep them out of later ones. Needs --write."""
    return await _change(request, space, lambda current: current.forget(erasure.users))

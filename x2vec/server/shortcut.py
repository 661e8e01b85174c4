"""Answering plain questions on the event loop, ahead of FastAPI.

Its routing, dependencies and hand-over to a thread cost several times as much as a search. The questions and
their answers are the routes' own; anything that is slow or wrong is passed on to those routes.
"""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from x2vec.core.errors import X2VecError
from x2vec.core.json_text import encoded
from x2vec.core.results import Hits
from x2vec.server.schemas import Analogy, KeyVectors, Question, Recommend, Similar, Similarity
from x2vec.server.served import Served
from x2vec.server.spaces import Spaces
from x2vec.space.options import checked_k

# By the last part of the path.
_ROUTES: dict[str, type[Question]] = {
    "similar": Similar,
    "analogy": Analogy,
    "recommend": Recommend,
    "similarity": Similarity,
    "vectors": KeyVectors,
}
_LARGEST_BODY = 2**16


def _parsed(scope: Scope, kind: type[Question]) -> Question | None:
    if scope["method"] == "GET":
        fields = parse_qs(scope["query_string"].decode(), keep_blank_values=True)
        return kind.model_validate({name: v if len(v) > 1 else v[0] for name, v in fields.items()})
    if scope["method"] == "POST" and len(scope["body"]) <= _LARGEST_BODY:
        return kind.model_validate_json(scope["body"])
    return None


class Shortcut:
    def __init__(self, app: ASGIApp, spaces: Spaces) -> None:
        self._app, self._ready = app, spaces.ready
        self._gathering: dict[tuple[Served, int, str | None], tuple[list[str], list[Hits]]] = {}

    async def _together(self, space: Served, key: str, k: int, where: str | None) -> Hits:
        """Requests that arrived in the same turn of the event loop share a search. None waits for more."""
        keys, answers = self._gathering.setdefault((space, k, where), ([], []))
        keys.append(key)
        place = len(keys) - 1
        await asyncio.sleep(0)
        if not answers:
            self._gathering.pop((space, k, where), None)
            answers += space.similar_together(keys, k, where)
        return answers[place]

    async def _answer(self, scope: Scope, space: Served, route: str) -> dict[str, Any] | None:
        question = _parsed(scope, _ROUTES[route])
        if question is None or not question.is_plain(space):
            return None
        options = question.options()
        if (
            isinstance(question, Similar)
            and len(question.asked) == 1
            and not (question.vector or "minus" in options)
        ):
            hits = await self._together(
                space, question.asked[0], checked_k(options.get("k")), options.get("where")
            )
            return hits.to_dict()
        return question.answer(space)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None
        match scope.get("path", "").split("/"):
            case "", "spaces", name, route if (
                route in _ROUTES and (space := self._ready.get(name)) is not None
            ):
                with suppress(ValidationError, UnicodeDecodeError, X2VecError):  # the route words the error
                    answer = await self._answer(scope, space, route)
        if answer is None:
            return await self._app(scope, receive, send)
        scope["shortcut"], body = f"/spaces/{{name}}/{route}", encoded(answer)
        headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

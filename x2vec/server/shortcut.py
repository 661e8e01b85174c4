"""Answering plain questions on the event loop, ahead of FastAPI.

Its routing, dependencies and hand-over to a thread cost several times as much as a search. The questions and
their answers are the routes' own; anything that is slow or wrong is passed on to those routes.
"""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

from starlette.types import ASGIApp, Receive, Scope, Send

from x2vec.api.snapshot import Snapshot
from x2vec.api.together import similar_together
from x2vec.core.errors import X2VecError
from x2vec.core.results import Hits
from x2vec.explorer.encoding import encoded
from x2vec.server.schemas import Analogy, KeyVectors, Question, Recommend, Similar, Similarity
from x2vec.server.spaces import Spaces
from x2vec.space.queries import checked_k

# By the last part of the path: the question, and the one whose measured cost stands for it, if it searches.
_ROUTES: dict[str, tuple[type[Question], type[Question] | None]] = {
    "similar": (Similar, Similar),
    "analogy": (Analogy, Similar),
    "recommend": (Recommend, Recommend),
    "similarity": (Similarity, None),
    "vectors": (KeyVectors, None),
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
        self._gathering: dict[tuple[Snapshot, int, str | None], tuple[list[str], list[Hits]]] = {}

    async def _together(self, space: Snapshot, key: str, k: int, where: str | None) -> Hits:
        """Requests that arrived in the same turn of the event loop share a search. None waits for more."""
        keys, answers = self._gathering.setdefault((space, k, where), ([], []))
        keys.append(key)
        place = len(keys) - 1
        await asyncio.sleep(0)
        if not answers:
            self._gathering.pop((space, k, where), None)
            answers += similar_together(space, keys, k, where)
        return answers[place]

    async def _answer(self, scope: Scope, name: str, route: str) -> dict[str, Any] | None:
        (space, quick), (kind, measured) = self._ready[name], _ROUTES[route]
        if measured and measured not in quick:
            return None
        if not (question := _parsed(scope, kind)) or not question.is_plain(space):
            return None
        if type(question) is Similar and len(question.asked) == 1 and not (question.minus or question.vector):
            hits = await self._together(space, question.asked[0], checked_k(question.k) or 1, question.where)
            return hits.to_dict()
        return question.answer(space)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None
        match scope.get("path", "").split("/"):
            case "", "spaces", name, route if route in _ROUTES and name in self._ready:
                with suppress(ValueError, KeyError, X2VecError):
                    answer = await self._answer(scope, name, route)
        if answer is None:
            return await self._app(scope, receive, send)
        scope["shortcut"], body = f"/spaces/{{name}}/{route}", encoded(answer)
        headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

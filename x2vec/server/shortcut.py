"""Answering plain questions on the event loop, ahead of FastAPI.

Its routing, dependencies and hand-over to a thread cost several times as much as a search. The questions and
their answers are the routes' own; anything that is slow or wrong is passed on to those routes.
"""

from urllib.parse import parse_qs

from starlette.types import ASGIApp, Receive, Scope, Send

from x2vec.core.errors import X2VecError
from x2vec.explorer.encoding import encoded
from x2vec.server.schemas import Analogy, Question, Recommend, Similar
from x2vec.server.spaces import Spaces

# By the last part of the path: the question, and the one whose measured cost stands for it.
_ROUTES: dict[str, tuple[type[Question], type[Question]]] = {
    "similar": (Similar, Similar),
    "analogy": (Analogy, Similar),
    "recommend": (Recommend, Recommend),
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

    def _answer(self, scope: Scope) -> bytes | None:
        match scope.get("path", "").split("/"):
            case "", "spaces", name, route if route in _ROUTES and (found := self._ready.get(name)):
                (space, quick), (kind, measured) = found, _ROUTES[route]
                try:
                    if measured in quick and (question := _parsed(scope, kind)) and question.is_plain(space):
                        scope["shortcut"] = f"/spaces/{{name}}/{route}"
                        return encoded(question.answer(space))
                except (ValueError, X2VecError):
                    return None
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (body := self._answer(scope)) is None:
            return await self._app(scope, receive, send)
        headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

"""JSON answers, and the status and wording of every error."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from x2vec.core.errors import DataError, NotFoundError, UsageError, X2VecError, quoted, whole_characters
from x2vec.core.json_text import encoded
from x2vec.core.options import advice_on_option

log = logging.getLogger("x2vec.server")


class Json(Response):
    """Routes return this themselves, so that encoding happens on their thread and not on the event loop."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return encoded(content)


def problem(status: int, message: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    body = encoded({"error": whole_characters(message), "suggestions": [], **more})
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return Response(body, status, {**challenge, **(headers or {})}, "application/json")


def explain(error: BaseException) -> tuple[int, str]:
    """The status and what a client may be told. Errors of the store name its files, so are only logged."""
    for kind, status in (NotFoundError, 404), (UsageError, 400), (DataError, 422):
        if isinstance(error, kind):
            return status, str(error)
    if isinstance(error, X2VecError | OSError):
        log.error("%s", error)
        return 503, "The store cannot be read or written. The server's log says why."
    if isinstance(error, MemoryError):
        return 503, "The server has not enough memory for this."
    return 500, "x2vec failed. The server's log says where."


def _invalid(errors: Sequence[Mapping[str, Any]], known: Collection[str]) -> str:
    # Where either of two shapes will do, each has its error. The one that got further was meant.
    first = max(errors, key=lambda error: (error["type"] == "value_error", len(error["loc"])))
    kind, reason = first["type"], first["msg"].removeprefix("Value error, ").rstrip(".")
    name = str(first["loc"][1]) if len(first["loc"]) > 1 else None
    if kind == "json_invalid":
        return f"The body is not JSON: {first['ctx']['error']}, at character {name}."
    if name is None:
        return f"{reason}." if kind == "value_error" else "The body should be a JSON object."
    if kind == "extra_forbidden":
        return f"There is no option {quoted(name)}.{advice_on_option(name, known)}"
    if kind == "missing":
        return f"{name} is required."
    if kind == "too_long":
        return f"{name} has more than the limit of {first['ctx']['max_length']:,} entries."
    return f"{name} cannot be {quoted(first['input'])}: {reason.replace('Input should', 'it should')}."


def _option_names(request: Request) -> list[str]:
    """Those of the route's schema, whether it comes as the query or as the body."""
    dependant = request.scope["route"].dependant
    schemas = [field.field_info.annotation for field in (*dependant.query_params, *dependant.body_params)]
    return [name for schema in schemas for name in getattr(schema, "model_fields", ())]


async def _on_error(request: Request, error: Exception) -> Response:
    space = request.scope.get("space")
    more = {} if space is None else {"space": space.name, "version": space.version}
    if isinstance(error, HTTPException):
        return problem(error.status_code, f"{error.detail.rstrip('.')}.", error.headers, **more)
    if isinstance(error, RequestValidationError):
        return problem(422, _invalid(error.errors(), _option_names(request)), **more)
    return problem(*explain(error), suggestions=getattr(error, "suggestions", []), **more)


def handle_errors(app: FastAPI) -> None:
    for kind in HTTPException, RequestValidationError, X2VecError, OSError, MemoryError, Exception:
        app.add_exception_handler(kind, _on_error)

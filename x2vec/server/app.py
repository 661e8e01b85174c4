"""The service as an ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from anyio import CapacityLimiter
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp

import x2vec
from x2vec.api.store import Store
from x2vec.server import analyses, answers, routes
from x2vec.server.gate import Gate
from x2vec.server.jobs import Jobs
from x2vec.server.metrics import Metrics, Timing
from x2vec.server.pages import explorer_page
from x2vec.server.replies import Json, handle_errors, problem
from x2vec.server.settings import ServeSettings
from x2vec.server.shortcut import Shortcut
from x2vec.server.spaces import Spaces

_BEARER = Depends(HTTPBearer(auto_error=False))  # for the OpenAPI document; the gate reads the token
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": answers.Problem, "description": "The request is at fault."},
    503: {"model": answers.Problem, "description": "The store cannot be read or written."},
}


def create_app(store: Store, settings: ServeSettings, jobs: Jobs) -> ASGIApp:
    spaces, metrics = Spaces(store), Metrics(store)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # However many of these are waiting, the shared threads stay free for single questions.
        app.state.bulk_threads, app.state.map_threads = CapacityLimiter(2), CapacityLimiter(2)
        app.state.writing_threads = CapacityLimiter(1)
        yield
        spaces.close()

    api = FastAPI(
        title="x2vec",
        version=x2vec.__version__,
        description="Keys travel in the query or the body. Each answer names the version that gave it.",
        lifespan=lifespan,
        responses=_ERRORS,
        redirect_slashes=False,
        docs_url=None,  # FastAPI's own pages load their scripts from another site
        redoc_url=None,
        dependencies=[_BEARER] if settings.token else [],
    )
    api.state.settings, api.state.spaces, api.state.jobs = settings, spaces, jobs
    handle_errors(api)
    api.include_router(routes.router)
    api.include_router(analyses.router)

    @api.get("/", include_in_schema=False)
    def explorer() -> Response:
        return explorer_page()

    @api.get("/docs", include_in_schema=False)
    @api.get("/redoc", include_in_schema=False)
    async def docs() -> Response:
        return problem(
            404, "There is no such page. /openapi.json describes the routes, and / is the explorer."
        )

    @api.get("/healthz", response_model=dict[str, str])
    async def healthz() -> Json:
        """Answers while the server does. On loopback it needs no token."""
        return Json({"status": "ok"})

    @api.get("/metrics", name="metrics", response_class=PlainTextResponse)
    def prometheus() -> Response:
        """Requests and spaces, for Prometheus."""
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    app: ASGIApp = Gate(Shortcut(api, spaces), settings)
    if settings.allow_origin:
        app = CORSMiddleware(
            app, settings.allow_origin, allow_methods=("GET", "POST"), allow_headers=("Authorization",)
        )
    return Timing(app, metrics)

"""The routes of analyses: starting them, reading them, and the explorer's compact form of a map."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field, create_model

from x2vec.analysis.base import Analysis, analysis_named
from x2vec.analysis.clustering.result import Clustering
from x2vec.analysis.maps import scene
from x2vec.analysis.maps.result import Map
from x2vec.core.errors import NotFoundError
from x2vec.core.options import offered
from x2vec.registry import ANALYSES
from x2vec.server import answers, results
from x2vec.server.replies import Json
from x2vec.server.schemas import Options, Text, with_options
from x2vec.server.served import Served
from x2vec.server.settings import MAX_PAGE
from x2vec.server.spaces import Current
from x2vec.space.options import Filter

router = APIRouter()


@with_options(offered(Filter))
class Paging(Options):
    offset: int = Field(0, ge=0, le=2**31, description="Skip so many keys.")
    limit: int = Field(MAX_PAGE, ge=0, le=MAX_PAGE, description="List at most so many keys.")


async def _heavy(request: Request, work: Callable[[], object]) -> Json:
    return await to_thread.run_sync(lambda: Json(work()), limiter=request.app.state.map_threads)


def _kept(request: Request, space: Served, analysis: type[Analysis]) -> results.Unstored | None:
    return request.app.state.jobs.kept(space.name, analysis.name)


@cache
def _options_of(name: str) -> type[Options]:
    analysis = analysis_named(name)
    methods = analysis.methods
    method = Text, Field(methods.default, json_schema_extra={"enum": list(methods)})
    named = create_model(f"{analysis.__name__}Options", __base__=Options, method=method)
    return with_options(methods.options())(named)


def _offer(
    analysis: type[Analysis], start_at: str, read_at: str, answer: type[BaseModel] = answers.Page
) -> None:
    methods = analysis.methods

    def start(request: Request, space: Current, job: Any) -> Json:
        """Start the analysis. With --write it is stored; otherwise it stays in the server's memory."""
        methods.parse(job.method, job.options())
        if (
            started := request.app.state.jobs.start(space.name, analysis.name, job.method, job.options())
        ) is None:
            raise HTTPException(409, "Another job is running. Wait for it, or cancel it.")
        return Json(started, 202)

    async def read(request: Request, space: Current, paging: Annotated[Paging, Query()]) -> Json:
        """The result that was made here, or else the stored one. A space with no map has one by PCA."""

        def work() -> object:
            loaded, kept = space.loaded, _kept(request, space, analysis)
            found = (
                results.current_map(loaded, kept)
                if analysis is Map
                else results.current(loaded, analysis, kept)
            )
            return results.page_of(loaded, found, paging.options().get("where"), paging.offset, paging.limit)

        return await _heavy(request, work)

    start.__annotations__["job"] = _options_of(analysis.name)
    router.post(f"/spaces/{{name}}/{start_at}", name=start_at, status_code=202, response_model=answers.Job)(
        start
    )
    router.get(f"/spaces/{{name}}/{read_at}", name=read_at, response_model=answer)(read)


_offer(Map, "map", "map", answers.Map)
_offer(Clustering, "cluster", "clusters", answers.Clusters)
for _name in ANALYSES:
    _offer(analysis_named(_name), f"analyses/{_name}", f"analyses/{_name}")


@router.get("/spaces/{name}/scene", include_in_schema=False)
async def read_scene(request: Request, name: str) -> Json:
    # The page asks as soon as a job has published, which the watcher may not have seen yet.
    space = await request.app.state.spaces.catch_up(name)

    def work() -> object:
        layout, groups = results.current_map(space.loaded, _kept(request, space, Map)), None
        with suppress(NotFoundError):
            groups = results.current(space.loaded, Clustering, _kept(request, space, Clustering))
        return scene.scene(space.loaded, layout.points, layout.describe(), groups)

    return await _heavy(request, work)


@router.get("/spaces/{name}/scene/column", include_in_schema=False)
async def scene_column(request: Request, space: Current, column: str) -> Json:
    return await _heavy(request, lambda: scene.column(space.loaded, column))


@router.get("/job", response_model=answers.Job | None)
def job(request: Request) -> Json:
    """The running job, or the last one."""
    return Json(request.app.state.jobs.status())


@router.post("/job/cancel", response_model=answers.Job | None)
def cancel(request: Request) -> Json:
    """Stop the running job."""
    return Json(request.app.state.jobs.cancel())

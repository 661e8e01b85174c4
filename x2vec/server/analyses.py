"""The routes of maps and clusters: reading them, making them, and the explorer's compact form of them."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import Field

from x2vec.analysis.clustering import registry
from x2vec.analysis.maps.settings import MAP_METHODS, map_settings
from x2vec.api import served
from x2vec.core.lazy import load
from x2vec.server import answers
from x2vec.server.replies import Json
from x2vec.server.schemas import Options, Text, Where, stamped
from x2vec.server.settings import MAX_K, MAX_PAGE
from x2vec.server.spaces import Current

router = APIRouter()


class Paging(Options):
    where: Where = None
    offset: int = Field(0, ge=0, le=2**31, description="Skip so many keys.")
    limit: int = Field(MAX_PAGE, ge=0, le=MAX_PAGE, description="List at most so many keys.")


class MapJob(Options):
    method: Text = Field("tsne", json_schema_extra={"enum": list(MAP_METHODS)})


class ClusterJob(Options):
    method: Text = Field("kmeans", json_schema_extra={"enum": list(registry.METHODS)})
    k: Annotated[int, Field(ge=1, le=MAX_K)] | Literal["auto"] = "auto"


async def _heavy(request: Request, work: Callable[[], Any]) -> Json:
    return await to_thread.run_sync(lambda: Json(work()), limiter=request.app.state.map_threads)


@router.get("/spaces/{name}/map", name="map", response_model=answers.Map)
async def read_map(request: Request, space: Current, paging: Annotated[Paging, Query()]) -> Json:
    """The point of each key: on the map made here, or else on the stored one, or else by PCA."""

    def work() -> dict[str, Any]:
        result = served.current_map(space, request.app.state.jobs.held(space.name, "map"))
        return stamped(space, **served.page_of(space, result, "points", **dict(paging)))

    return await _heavy(request, work)


@router.get("/spaces/{name}/clusters", response_model=answers.Clusters)
async def clusters(request: Request, space: Current, paging: Annotated[Paging, Query()]) -> Json:
    """The clusters made here, or else the stored ones, and the cluster of each key."""

    def work() -> dict[str, Any]:
        result = served.current_clusters(space, request.app.state.jobs.held(space.name, "cluster"))
        return stamped(space, **served.page_of(space, result, "assignments", **dict(paging)))

    return await _heavy(request, work)


@router.get("/spaces/{name}/scene", include_in_schema=False)
async def scene(request: Request, name: str) -> Json:
    # The page asks as soon as a job has published, which the watcher may not have seen yet.
    space, jobs = await request.app.state.spaces.catch_up(name), request.app.state.jobs

    def work() -> dict[str, Any]:
        layout = served.current_map(space, jobs.held(name, "map"))
        return load("api.explorer:scene")(space, layout, jobs.held(name, "cluster"))

    return await _heavy(request, work)


@router.get("/spaces/{name}/scene/column", include_in_schema=False)
async def scene_column(request: Request, space: Current, column: str) -> Json:
    return await _heavy(request, lambda: load("api.explorer:column")(space, column))


_STARTING: dict[str, Any] = {"status_code": 202, "response_model": answers.Job}


def _start(request: Request, *job: Any) -> Json:
    if (started := request.app.state.jobs.start(*job)) is None:
        raise HTTPException(409, "Another job is running. Wait for it, or cancel it.")
    return Json(started, 202)


@router.post("/spaces/{name}/map", **_STARTING)
def make_map(request: Request, space: Current, job: MapJob) -> Json:
    """Start a map. With --write it is stored; otherwise it stays in the server's memory."""
    map_settings(job.method, {})
    return _start(request, space.name, "map", job.method, {})


@router.post("/spaces/{name}/cluster", **_STARTING)
def make_clusters(request: Request, space: Current, job: ClusterJob) -> Json:
    """Start a clustering. With --write it is stored; otherwise it stays in the server's memory."""
    registry.parse(job.method, {"k": job.k})
    return _start(request, space.name, "cluster", job.method, {"k": job.k})


@router.get("/job", response_model=answers.Job | None)
def job(request: Request) -> Json:
    """The running job, or the last one."""
    return Json(request.app.state.jobs.status())


@router.post("/job/cancel", response_model=answers.Job | None)
def cancel(request: Request) -> Json:
    """Stop the running job."""
    return Json(request.app.state.jobs.cancel())

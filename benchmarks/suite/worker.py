"""One side of one case, in a process of its own.

python -m suite.worker ours|peer CASE SIZE INPUTS FOLDER [PORT]
"""

import importlib
import os
import pickle
import resource
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness import timed

from suite.case import Ask, Case, Job
from suite.cases import CASES
from suite.inputs import Data

_MOST_CALLS, _ENOUGH_SECONDS = 4, 0.7


def new_job(case: Case, data: Data, folder: Path) -> Job:
    """With a copy of the case's store. Its files never change, so links will do."""
    folder.mkdir()
    if case.space:
        shutil.copytree(data[f"{case.space}.store"], folder / "store", copy_function=os.link)
    return Job(data, folder)


def _ours(case: Case, data: Data, folder: Path) -> Callable[..., Any]:
    job = new_job(case, data, folder)
    _ = job.space.vectors if case.space else job.store  # loaded before the clock starts, as for the peer
    return partial(case.python, job)


def _peer(case: Case, data: Data, folder: Path) -> Callable[..., Any]:
    folder.mkdir()
    for module in case.peer.modules.split():
        importlib.import_module(module)
    return partial(case.peer.call, case.peer.load(Job(data, folder)))


def measure(side: str, case: Case, data: Data, folder: Path) -> None:
    """Leave the figures in `folder`; or nothing, if an input had to be made first."""
    asks, folders = pickle.loads((folder.parent / "asks").read_bytes()), map(str, range(_MOST_CALLS))

    def start() -> Callable[..., Any]:
        call = (_peer if side == "peer" else _ours)(case, data, folder / next(folders))
        if data.made:
            sys.exit()
        return call

    # The first answer ends the peer's whole process, once it is saved. Its exit is not counted.
    first = start()
    seconds, result = timed(partial(first, **asks[0]))
    if data.made:
        return
    if side == "peer":
        (folder / "first").write_bytes(pickle.dumps(result, pickle.HIGHEST_PROTOCOL))
    facts = {"answered": time.time(), "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}
    results = [result]
    if len(asks) > 1:
        seconds, later = median_call(first, asks[1:])
        results += later
    elif side == "ours" or seconds < _ENOUGH_SECONDS:  # our first call imports, and may compile
        seconds = min(seconds, best_call(start, asks[0]))
    if case.score:
        results = list(map(case.read, results)) if side == "ours" else results
        facts["result"] = results if len(asks) > 1 else results[0]
    (folder / "facts").write_bytes(pickle.dumps(facts | {"seconds": seconds}))


def median_call(call: Callable[..., Any], asks: list[Ask]) -> tuple[float, list[Any]]:
    times, results = zip(*(timed(partial(call, **ask)) for ask in asks), strict=True)
    return sorted(times)[len(times) // 2], list(results)


def best_call(start: Callable[[], Callable[..., Any]], ask: Ask) -> float:
    """The best of up to three calls, each after a fresh `start()`."""
    times: list[float] = []
    while len(times) < _MOST_CALLS - 1 and sum(times) < _ENOUGH_SECONDS / 2:
        times.append(timed(partial(start(), **ask))[0])
    return min(times)


def serve(case: Case, data: Data, folder: Path, port: int) -> None:
    """FastAPI around the peer at its best: no thread pool, no validation, and x2vec's JSON encoder."""
    import orjson
    import uvicorn
    from fastapi import FastAPI, Request, Response

    call, app = _peer(case, data, folder / "0"), FastAPI()

    @app.post(f"/spaces/{{name}}/{case.http}")
    async def answer(request: Request) -> Response:
        ask = {
            name: value for name, value in orjson.loads(await request.body()).items() if name not in case.body
        }
        found = orjson.dumps(call(**ask), lambda array: array.tolist(), orjson.OPT_SERIALIZE_NUMPY)
        return Response(found, media_type="application/json")

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    side, name, size, inputs, folder, *port = sys.argv[1:]
    arguments = CASES[name], Data(Path(inputs), size), Path(folder)
    serve(*arguments, int(port[0])) if port else measure(side, *arguments)

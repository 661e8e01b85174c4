"""The spaces that the server holds open, each following what is published."""

import asyncio
import gc
import time
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Path, Request

from x2vec.api.served import loaded_of
from x2vec.api.snapshot import Snapshot
from x2vec.api.space import Space
from x2vec.api.store import Store
from x2vec.core.errors import NotFoundError, X2VecError
from x2vec.server.replies import log
from x2vec.server.schemas import Question, Recommend, Similar

_POLL_SECONDS = 0.25
# A plain query that needs more processor time than this is never answered on the event loop.
_QUICK_SECONDS = 0.002


def _warm(space: Snapshot) -> frozenset[type[Question]]:
    """Pay a version's first-query costs before it is served, and find which questions it answers quickly."""
    quick: set[type[Question]] = set()
    loaded = loaded_of(space)
    first = [loaded.key(row) for row in loaded.live_rows[:1].tolist()]
    _ = "?" in space  # a miss loads what normalises keys
    for kind in (Similar, Recommend) if space.kind == "items" else (Similar,):
        with suppress(X2VecError):
            question, costs = kind.model_validate({"keys": first}), []
            for _ in range(3):
                started = time.thread_time()
                question.answer(space)
                costs.append(time.thread_time() - started)
            if min(costs) < _QUICK_SECONDS:
                quick.add(kind)
    return frozenset(quick)


class Spaces:
    """A request takes one snapshot from here and keeps it, so no answer mixes versions."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.ready: dict[str, tuple[Snapshot, frozenset[type[Question]]]] = {}
        self._followed: dict[str, Space] = {}
        self._loading: dict[str, asyncio.Future[Snapshot]] = {}
        self._watchers: dict[str, asyncio.Task[None]] = {}
        self._retired = False

    async def get(self, name: str) -> Snapshot:
        return found[0] if (found := self.ready.get(name)) else await self._loaded(name)

    async def catch_up(self, name: str) -> Snapshot:
        """Serve what has been published by now: after a change, its author must see it."""
        if name in self._loading:  # it may have looked too early
            await asyncio.wait([self._loading[name]])
        return await self._loaded(name)

    async def _loaded(self, name: str) -> Snapshot:
        """One load of a space at a time, on a thread, which all who wait for it share."""
        if (loading := self._loading.get(name)) is None or loading.done():
            loading = self._loading[name] = asyncio.ensure_future(asyncio.to_thread(self._load, name))
            loading.add_done_callback(
                lambda done: self._loading.get(name) is done and self._loading.pop(name)
            )
        space = await asyncio.shield(loading)
        if name not in self._watchers:
            self._watchers[name] = asyncio.create_task(self._watch(name))
        return space

    def open(self, name: str) -> Space:
        """`store[name]`, whose error does not say where the store lies."""
        try:
            return self.store[name]
        except NotFoundError as error:
            message = str(error).replace(f" in {self.store.path}.", " in the store.", 1)
            raise NotFoundError(message, error.suggestions) from None

    def _load(self, name: str) -> Snapshot:
        try:
            followed = self._followed[name].refresh()
        except KeyError:  # not yet open, or dropped since
            self._followed.pop(name, None)
            self._retired |= self.ready.pop(name, None) is not None
            followed = self._followed[name] = self.open(name)
        if name not in self.ready or loaded_of(self.ready[name][0]) is not loaded_of(followed):
            snapshot = followed.snapshot()
            retired, self.ready[name] = name in self.ready, (snapshot, _warm(snapshot))
            self._retired |= retired
        return self.ready[name][0]

    async def _watch(self, name: str) -> None:
        complaint = None
        while name in self.ready:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self._loaded(name)
                complaint = None
            except NotFoundError:
                continue
            except Exception as error:  # a damaged version must not take away the one that works
                if complaint != (complaint := str(error)):
                    log.error("%s stays at the version that is loaded: %s", name, error)
            finally:
                if self._retired:  # a version and its caches refer to each other, and keep deleted files open
                    self._retired = False
                    gc.collect()
        del self._watchers[name]

    def close(self) -> None:
        for watcher in self._watchers.values():
            watcher.cancel()


async def _current(request: Request, name: Annotated[str, Path(description="The space.")]) -> Snapshot:
    space = request.scope["space"] = await request.app.state.spaces.get(name)
    return space


Current = Annotated[Snapshot, Depends(_current)]

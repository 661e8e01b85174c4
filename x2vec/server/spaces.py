"""The spaces that the server holds open, each following what is published."""

import asyncio
import gc
from typing import Annotated

from fastapi import Depends, Path, Request

from x2vec.api.store import Store
from x2vec.core.errors import NotFoundError
from x2vec.server.replies import log
from x2vec.server.served import Served
from x2vec.space.listing import store_folder
from x2vec.space.loaded import Loaded
from x2vec.storage.folder import SpaceFolder

_POLL_SECONDS = 0.25


class Spaces:
    """A request takes one snapshot from here and keeps it, so no answer mixes versions."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._folder = store_folder(store.path, verify=True)
        self.ready: dict[str, Served] = {}
        self._loading: dict[str, asyncio.Future[Served]] = {}
        self._watchers: dict[str, asyncio.Task[None]] = {}
        self._retired = False

    async def get(self, name: str) -> Served:
        return served if (served := self.ready.get(name)) is not None else await self._loaded(name)

    async def catch_up(self, name: str) -> Served:
        """Serve what has been published by now: after a change, its author must see it."""
        if name in self._loading:  # it may have looked too early
            await asyncio.wait([self._loading[name]])
        return await self._loaded(name)

    async def _loaded(self, name: str) -> Served:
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

    def _load(self, name: str) -> Served:
        folder, served = SpaceFolder(self._folder, name), self.ready.get(name)
        try:
            if served is None or folder.manifest() != served.loaded.manifest:
                self.ready[name] = Served(Loaded.open(folder))
                self._retired |= served is not None
        except NotFoundError as error:
            self._retired |= self.ready.pop(name, None) is not None
            message = error.message.replace(
                f" in {self.store.path}.", " in the store.", 1
            )  # no path for clients
            raise NotFoundError(message, error.suggestions) from None
        return self.ready[name]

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


async def _current(request: Request, name: Annotated[str, Path(description="The space.")]) -> Served:
    space = request.scope["space"] = await request.app.state.spaces.get(name)
    return space


Current = Annotated[Served, Depends(_current)]

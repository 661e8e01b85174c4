"""Prometheus metrics. With several workers, each counts in a file that all of them read."""

import os
from collections.abc import Awaitable, Iterator
from functools import cache
from time import perf_counter

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from x2vec.api.store import Store

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self, store: Store) -> None:
        self._store, self._registry = store, CollectorRegistry()
        shared = SHARED_FOLDER in os.environ
        seconds = Histogram(
            "x2vec_request_seconds",
            "The time to answer a request.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=None if shared else self._registry,
        )
        self.series = cache(seconds.labels)
        if shared:
            MultiProcessCollector(self._registry)
        self._registry.register(self)

    def collect(self) -> Iterator[Metric]:
        spaces = self._store.spaces()
        for field, meaning in ("version", "The current version."), ("keys", "How many keys it has."):
            gauge = GaugeMetricFamily(f"x2vec_space_{field}", meaning, labels=["space"])
            for space in spaces:
                gauge.add_metric([space["name"]], space[field])
            yield gauge

    def text(self) -> bytes:
        return generate_latest(self._registry)


class Timing:
    """Requests are counted by their route's pattern, so no client can make new series."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._series = app, metrics.series

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = perf_counter()

        def counting(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                route = scope.get("shortcut") or getattr(scope.get("route"), "path", "other")
                self._series(route, message["status"]).observe(perf_counter() - started)
            return send(message)

        await self._app(scope, receive, counting)

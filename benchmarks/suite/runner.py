"""Measuring a case through each of its interfaces, beside its peer."""

import http.client
import json
import pickle
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from harness import X2VEC, native_core_type, plain_environment, run

from suite.case import Ask, Case
from suite.inputs import SPACE, Data
from suite.worker import best_call, median_call, new_job

_WORKER = [sys.executable, "-m", "suite.worker"]
_WRAPPING = 1.1


class Side(NamedTuple):
    seconds: float
    peak_mb: float | None
    quality: float | None


class Row(NamedTuple):
    case: Case
    data: Data
    interface: str
    ours: Side
    peer: Side | None

    @property
    def ratio(self) -> float | None:
        return self.peer and self.peer.seconds / self.ours.seconds

    @property
    def is_slower(self) -> bool:
        return self.ratio is not None and self.ratio * (_WRAPPING if self.case.wraps_peer else 1) < 1


class Trial:
    """One case at one size. The quality of the Python call stands for the other interfaces too."""

    def __init__(self, case: Case, data: Data, folder: Path, core_types: Sequence[str]) -> None:
        self.case, self.data, self.folder, self.asks = case, data, folder, case.asks(data)
        (folder / "asks").write_bytes(pickle.dumps(self.asks))
        # The OpenBLAS inside FAISS does not know recent processors, and is several times slower unless told.
        faiss = case.peer is not None and "faiss" in case.peer.modules
        self.core_types = [core or native_core_type() for core in core_types] if faiss else core_types

    def _scratch(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def _worker(self, side: str, folder: Path, core: str) -> tuple[list[Any], dict[str, str]]:
        changes = {"PYTHONPATH": str(Path(__file__).parents[1])} | (
            {"OPENBLAS_CORETYPE": core} if core else {}
        )
        command = [*_WORKER, side, self.case.name, self.data.size, self.data.folder, folder]
        return command, plain_environment(**changes)

    def call(self, side: str, core: str = "") -> tuple[Side, Side]:
        """The call, and the process up to its first answer."""
        while True:
            folder, started = self._scratch(), time.time()
            run(*self._worker(side, folder, core))
            if (folder / "facts").exists():
                break
        facts = pickle.loads((folder / "facts").read_bytes())
        shutil.rmtree(folder)
        quality = self.case.score and float(self.case.score.of(self.data, facts["result"]))
        call = Side(facts["seconds"], facts["peak_mb"], quality)
        return call, call._replace(seconds=facts["answered"] - started)

    def command(self) -> tuple[float, float]:
        job = new_job(self.case, self.data, self._scratch() / "job")
        fields = self.data.shape(self.case.input)._asdict() | self.asks[0] | {"out": job.out}
        words = [
            self.data[word[1:]] if word.startswith("@") else word.format(**fields)
            for word in shlex.split(self.case.cli)
        ]
        return run([*X2VEC, *words], plain_environment(X2VEC_STORE=str(job.out / "store")))[:2]

    def served(self, core: str | None = None) -> tuple[float, float | None]:
        """Requests on one connection, to x2vec or else to the peer under a core type."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port, token = probe.getsockname()[1], secrets.token_hex(16)
        if core is None:
            store = new_job(self.case, self.data, self._scratch() / "job").out / "store"
            command = [*X2VEC, "serve", "--write", "--store", store, "--port"]
            environment = plain_environment(X2VEC_TOKEN=token)
        else:
            command, environment = self._worker("peer", self._scratch(), core)
        bodies = [{"body": json.dumps({**self.case.body, **ask})} for ask in self.asks]
        with _serving([*command, port], environment, port) as (connection, peak_mb):
            post = partial(_post, connection, f"/spaces/{SPACE}/{self.case.http}", token)
            post(**bodies[0])
            seconds = median_call(post, bodies[1:])[0] if bodies[1:] else best_call(lambda: post, bodies[0])
            return seconds, peak_mb()

    def rows(self) -> Iterator[Row]:
        case, row = self.case, partial(Row, self.case, self.data)
        peers = [self.call("peer", core) for core in self.core_types] if case.peer else []
        call, process = map(min, zip(*peers, strict=True)) if peers else (None, None)
        quality = None
        if case.python:
            ours = self.call("ours")[0]
            quality = ours.quality
            yield row("Python", ours, call)
        if case.cli:
            first = self.command()
            again = not case.python or (process is not None and 0.8 < first[0] / process.seconds < 1.5)
            yield row("CLI", Side(*(min(first, self.command()) if again else first), quality), process)
        if case.http:
            peer = call and Side(*min(map(self.served, self.core_types)), call.quality)
            yield row("HTTP", Side(*self.served(), quality), peer)


@contextmanager
def _serving(
    command: Sequence[Any], environment: dict[str, str], port: int
) -> Iterator[tuple[http.client.HTTPConnection, Callable[[], float | None]]]:
    def peak_mb() -> float | None:
        with suppress(FileNotFoundError):  # only Linux tells
            return int(Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        return None

    with (
        tempfile.TemporaryFile("w+") as log,
        closing(http.client.HTTPConnection("127.0.0.1", port)) as connection,
    ):
        server = subprocess.Popen(list(map(str, command)), env=environment, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 60
            while connection.sock is None:
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    sys.exit(f"The server did not start:\n{log.read()}")
                time.sleep(0.03)
                with suppress(ConnectionRefusedError):
                    connection.connect()
            yield connection, peak_mb
        finally:
            connection.close()
            server.terminate()
            server.wait()


def _post(connection: http.client.HTTPConnection, path: str, token: str, body: str) -> None:
    """A request, and the wait for the job that it may start."""

    def send(method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()

    status, answer = send("POST", path, body.encode())
    while status == 202:
        job: Ask = json.loads(answer)
        if job["state"] != "running":
            status = 200 if job["state"] == "done" else 500
            break
        time.sleep(0.01)
        status, answer = 202, send("GET", "/job")[1]
    if status != 200:
        sys.exit(f"POST {path} gave {status}: {answer.decode()}")

"""The HTTP service under wrk, on loopback: beside FastAPI around gensim, and while a space is retrained.

python benchmarks/service.py STORE NAME                 a space of words that is already trained
python benchmarks/service.py --retrain CORPUS --seconds 60
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2
from harness import X2VEC, plain_environment

import x2vec

RANDOM_KEYS = """
local keys = {}
for line in io.lines("%s") do keys[#keys + 1] = line end
request = function()
  key = keys[math.random(#keys)]
  return %s
end
"""
GET = 'wrk.format("GET", wrk.path .. "?k=10&key=" .. key)'
POST = """wrk.format("POST", nil, nil, '{"k": 10, "key": "' .. key .. '"}')"""
# With one connection to a thread, each response is that of the last request.
RECORDING = """
local threads, seen = 0, {}
setup = function(thread) threads = threads + 1; thread:set("number", threads) end
response = function(status, headers, body)
  file = file or io.open("%s/answers" .. number, "w")
  local line = key .. " " .. body .. "\\n"
  if not seen[line] then seen[line] = true; file:write(line); file:flush() end
end
"""
_MILLISECONDS = {"us": 1e-3, "ms": 1, "s": 1e3}


class Load(NamedTuple):
    rate: float
    p50: float
    p99: float
    requests: int
    failed: int

    def __str__(self) -> str:
        return "{:8,.0f} requests/s  p50 {:7.2f} ms  p99 {:7.2f} ms  {} failed".format(*self[:3], self.failed)


def peer() -> Any:
    """The peer at its best: no thread pool, no validation of the answer, and the same JSON encoder."""
    import orjson
    from fastapi import FastAPI, Response

    vectors, app = x2vec.open()[os.environ["SPACE"]].to_gensim(), FastAPI()

    @app.get("/spaces/{name}/similar")
    async def similar(name: str, key: str, k: int = 10) -> Response:
        hits = [{"key": found, "score": score} for found, score in vectors.most_similar(key, topn=k)]
        return Response(orjson.dumps({"space": name, "hits": hits}), media_type="application/json")

    return app


@contextmanager
def serving(command: Sequence[Any], name: str, key: str, **environment: str) -> Iterator[str]:
    """The address of a server's `similar`, once it has answered."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment["X2VEC_TOKEN"] = ""  # the load sends no token, so the shell's must not reach the server
    process = subprocess.Popen(
        [*map(str, command), "--port", str(port)], env=plain_environment(**environment)
    )
    try:
        address, deadline = f"http://127.0.0.1:{port}/spaces/{name}/similar", time.monotonic() + 60
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx2.TransportError):
                httpx2.get(address, params={"key": key}, trust_env=False).raise_for_status()
                yield address
                return
            time.sleep(0.1)
        sys.exit("The server did not start.")
    finally:
        process.terminate()
        process.wait()


def wrk(address: str, script: Path, seconds: int, connections: int, threads: int = 1) -> Load:
    command = ["wrk", f"-t{threads}", f"-c{connections}", f"-d{seconds}s", "--latency", "-s", script, address]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    p50, p99 = (float(n) * _MILLISECONDS[unit] for n, unit in re.findall(r"(?:50|99)%\s+([\d.]+)(\w+)", text))
    failures = re.findall(r"(?:responses:|connect|read|write|timeout) (\d+)", text)
    rate, requests = (
        re.findall(r"Requests/sec:\s+([\d.]+)", text)[0],
        re.findall(r"(\d+) requests in", text)[0],
    )
    return Load(float(rate), p50, p99, int(requests), sum(map(int, failures)))


def script(folder: Path, keys: list[str], request: str, more: str = "") -> Path:
    (folder / "keys").write_text("".join(f"{key}\n" for key in keys if quote(key) == key))
    (folder / "load.lua").write_text(RANDOM_KEYS % (folder / "keys", request) + more)
    return folder / "load.lua"


def keep_busy(address: str, body: dict[str, Any], seconds: int) -> None:
    with httpx2.Client(trust_env=False, timeout=60) as client:
        deadline, content = time.monotonic() + seconds, json.dumps(body)
        while time.monotonic() < deadline:
            client.post(address, content=content).raise_for_status()


def compare(store: str, name: str, seconds: int, folder: Path) -> None:
    keys = x2vec.open(store)[name].keys
    places = {"X2VEC_STORE": store, "SPACE": name, "PYTHONPATH": str(Path(__file__).parent)}
    uvicorn = [sys.executable, "-m", "uvicorn", "--factory", "service:peer", "--log-level", "warning"]
    peers = []
    for blas in {}, {"OPENBLAS_NUM_THREADS": "1"}, {"OPENBLAS_CORETYPE": "Haswell"}:
        with serving(uvicorn, name, keys[0], **places, **blas) as address:
            peers.append(wrk(address, script(folder, keys, GET), seconds, 16))
            print(f"{'peer, ' + ''.join(blas):40}{peers[-1]}")
    with serving([*X2VEC, "serve"], name, keys[0], **places) as address:
        for title, request, connections in ("GET", GET, 16), ("POST", POST, 16), ("GET", GET, 1):
            load = wrk(address, script(folder, keys, request), seconds, connections)
            print(f"{f'ours, {title}, {connections} at once':40}{load}  {load.rate / max(peers).rate:.1f}x")
        filtered = script(folder, keys, GET.replace("?k=10", "?where=count%3E100"))
        print(f"{'ours, filtered, 16 at once':40}{wrk(address, filtered, seconds, 16)}")
        with ThreadPoolExecutor() as pool:
            bulk = pool.submit(keep_busy, f"{address}_many", {"keys": keys[:1000], "k": 100}, seconds)
            load = wrk(address, script(folder, keys, GET), seconds, 1)
            bulk.result()
        print(f"{'ours, 1 at once, beside bulk queries':40}{load}")


def retrain(corpus: str, seconds: int, workers: int, folder: Path) -> None:
    """Every distinct answer is compared with Python's for the version that it names."""
    store = x2vec.open(folder / "store")
    first = store.train_words("words", corpus, epochs=1, threads=1)
    versions, keys, delays = {first.version: first}, first.keys[:200], []
    lua = script(folder, keys, GET, RECORDING % folder)
    command = [*X2VEC, "serve", "--store", store.path, "--workers", workers]
    with serving(command, "words", keys[0]) as address, ThreadPoolExecutor() as pool:
        load, client = pool.submit(wrk, address, lua, seconds, 8, 8), httpx2.Client(trust_env=False)
        while not load.done():
            space = store.train_words("words", corpus, epochs=1, threads=1, seed=len(versions))
            versions[space.version], published = space, time.monotonic()
            while client.get(address, params={"key": keys[0]}).json()["version"] != space.version:
                if time.monotonic() - published > 10:
                    sys.exit(f"The server did not switch to version {space.version}.")
                time.sleep(0.02)
            delays.append(time.monotonic() - published)
    lines = {line for path in folder.glob("answers*") for line in path.read_text().splitlines()}
    answers = [(key, json.loads(body)) for key, _, body in (line.partition(" ") for line in lines)]
    wrong = 0
    for key, got in answers:
        expected = versions[got["version"]].similar(key).to_dict() if "hits" in got else None
        if got != expected:
            wrong += 1
            print(f"{key}\n  served: {got}\n  Python: {expected}")
    print(f"{load.result().requests:,} requests during {len(delays)} retrainings: {load.result()}")
    print(f"{wrong} of {len(answers):,} answers differ from Python's; slowest switch {max(delays):.2f} s")
    sys.exit(bool(wrong or load.result().failed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("store", nargs="?")
    parser.add_argument("name", nargs="?")
    parser.add_argument("--retrain", metavar="CORPUS")
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--workers", type=int, default=1, help="With --retrain.")
    arguments = parser.parse_args()
    if not (arguments.retrain or arguments.name):
        parser.error("Give STORE and NAME, or --retrain CORPUS.")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.retrain:
            retrain(arguments.retrain, arguments.seconds, arguments.workers, Path(scratch))
        else:
            compare(arguments.store, arguments.name, arguments.seconds, Path(scratch))

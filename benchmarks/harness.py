"""What the benchmarks share: timing whole processes and calls, and printing each result beside its peer's."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

X2VEC = [sys.executable, "-m", "x2vec"]


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def plain_environment(**changes: str) -> dict[str, str]:
    """The environment as most users have it: no OpenBLAS overrides, and Python's bytecode cached."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OPENBLAS_", "PYTHONDONTWRITE"))
    } | changes


def run(command: Sequence[Any], environment: dict[str, str] | None = None) -> Run:
    """Time a whole process. A failure stops the benchmark with the process's own words."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=environment or plain_environment()
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def run_ours(arguments: Sequence[Any], repeats: int = 1) -> Run:
    """The fastest of some runs of `x2vec ARGUMENTS`, each in a new store unless the arguments name one."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as store:
            runs.append(run([*X2VEC, *arguments], plain_environment(X2VEC_STORE=store)))
    return min(runs)


def run_first_time(arguments: Sequence[Any]) -> Run:
    """`x2vec ARGUMENTS` with an empty compile cache, in a new store."""
    with tempfile.TemporaryDirectory() as folder:
        places = {"NUMBA_CACHE_DIR": folder, "X2VEC_STORE": str(Path(folder, "store"))}
        return run([*X2VEC, *arguments], plain_environment(**places))


def run_peer(command: Sequence[Any], core_types: Sequence[str] = ("", "Haswell")) -> Run:
    """The peer's best run over OpenBLAS core types, which move it a lot. "" lets OpenBLAS choose."""
    return min(run(command, plain_environment(**({"OPENBLAS_CORETYPE": c} if c else {}))) for c in core_types)


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The seconds of the fastest of some calls, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return min(times), result


def report(job: str, ours: float, peer: float | None = None, **facts: Any) -> None:
    """Print one row: our seconds, the peer's, how many times faster we are, and the quality figures."""
    shown = ", ".join(
        f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in facts.items()
    )
    against = f"peer {peer:9.4g} s {peer / ours:6.1f}x" if peer else " " * 24
    print(f"{job:44} ours {ours:9.4g} s  {against}  {shown}", flush=True)

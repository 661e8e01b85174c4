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


# A child inherits its parent's peak memory, so a tiny process starts the one that is measured.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss / 1024}", end="", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run(command: Sequence[Any], environment: dict[str, str] | None = None) -> Run:
    """Time a whole process. A failure stops the benchmark with the process's own words."""
    words = list(map(str, command))
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *words]
    done = subprocess.run(launch, capture_output=True, text=True, env=environment or plain_environment())
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    seconds, peak_mb = map(float, done.stderr.splitlines()[-1].split())
    return Run(seconds, peak_mb, done.stdout)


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


def native_core_type() -> str:
    """The OPENBLAS_CORETYPE that suits this processor, or "" if that is not known."""
    features = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    return "SkylakeX" if "avx512f" in features else "Haswell" if "avx2" in features else ""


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

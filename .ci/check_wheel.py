"""Build the wheel, compare it with the checkout, and run it elsewhere on this environment's libraries."""

import os
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def output(*command: object, **where: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **where
    ).stdout


def check_contents(wheel: Path) -> None:
    tracked = output("git", "ls-files", "x2vec", "corpora", cwd=ROOT).splitlines()
    wanted = {name if name.startswith("x2vec/") else f"x2vec/{name}" for name in tracked} | {"x2vec/py.typed"}
    with zipfile.ZipFile(wheel) as archive:
        if missing := wanted - set(archive.namelist()):
            sys.exit(f"The wheel lacks {', '.join(sorted(missing))}.")


def check_running(site: Path) -> None:
    environment = os.environ | {"PYTHONPATH": str(site), "X2VEC_STORE": "store", "X2VEC_TOKEN": ""}
    where = {"cwd": site.parent, "env": environment}
    find = "from x2vec.cli.demo import corpora; print(corpora())"
    corpora = Path(output(sys.executable, "-c", find, **where).strip())
    if not corpora.is_relative_to(site):
        sys.exit(f"The samples were found in {corpora}, and not in the wheel.")
    program = site / "bin" / "x2vec"
    print(output(program, "--version", **where), end="")
    output(program, "train", "table", "penguins", corpora / "penguins.csv", **where)
    with subprocess.Popen(
        [program, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True, **where
    ) as server:
        try:
            address = server.stderr.readline().split()[-1]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for path, expected in ("/", b"<canvas"), ("/spaces/penguins/similar?key=0", b'"hits"'):
                with direct.open(address + path, timeout=60) as answer:
                    if expected not in answer.read():
                        sys.exit(f"The answer to {path} lacks {expected.decode()}.")
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, pip = Path(name).resolve(), (sys.executable, "-m", "pip", "--quiet")
        output(*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        (wheel,) = folder.glob("*.whl")
        check_contents(wheel)
        output(*pip, "install", "--no-deps", "--no-compile", "--target", folder / "site", wheel)
        check_running(folder / "site")
        print(f"{wheel.name} is whole, and runs outside the checkout.")


if __name__ == "__main__":
    main()

"""Time every feature through Python, the command line and HTTP, on generated inputs, beside its peer.

A Python row is a call against the peer's call, on loaded data. A CLI row is a whole process against the
peer's. An HTTP row is one request at a time, against FastAPI around the peer. Memory is the process's peak.
The exit status is 1 if a row is slower than its peer, a case fails, or a feature has no case.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from suite.cases import CASES
from suite.coverage import missing
from suite.inputs import SIZES, Data
from suite.runner import Row, Side, Trial

_COLUMNS = {"case": 34, "size": 5, "input": 44, "through": 7, "x2vec": 9, "peer": 26, "ratio": 7}
_COLUMNS |= {"MB": 11, "quality": 0}


def as_record(row: Row) -> dict[str, Any]:
    return {
        "case": row.case.name,
        "size": row.data.size,
        "input": row.data.describe(row.case.input),
        "through": row.interface,
        "x2vec": row.ours._asdict(),
        "peer": row.peer and {"name": row.case.peer.name, **row.peer._asdict()},
        "ratio": row.ratio,
        "quality": row.case.score and row.case.score.name,
    }


def as_markdown(row: Row) -> str:
    def duration(side: Side) -> str:
        scale, name = next(
            (s, n) for s, n in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if side.seconds * s >= 1 or s > 1e3
        )
        return f"{side.seconds * scale:.3g} {name}"

    def both(field: str, form: str) -> str:
        values = [getattr(side, field) for side in (row.ours, row.peer) if side]
        return " / ".join(format(value, form) for value in values if value is not None)

    return _line(
        as_record(row)
        | {
            "x2vec": duration(row.ours),
            "peer": f"{row.case.peer.name} {duration(row.peer)}" if row.peer else "",
            "ratio": f"{row.ratio:.2f}x" if row.peer else "",
            "MB": both("peak_mb", ".0f"),
            "quality": f"{row.case.score.name} {both('quality', '.4g')}" if row.case.score else "",
        }
    )


def _line(cells: dict[str, Any]) -> str:
    return "| " + " | ".join(cells[name].ljust(width) for name, width in _COLUMNS.items()) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", metavar="PATTERN", default="", help="a regular expression in a case's name")
    parser.add_argument("--size", choices=SIZES)
    parser.add_argument("--list", action="store_true", help="show the cases, and run none")
    parser.add_argument("--format", choices=["markdown", "json"], default="markdown")
    parser.add_argument("--inputs", type=Path, metavar="DIR", help="keep the inputs here, for the next run")
    parser.add_argument("--core-types", default="", help='OPENBLAS_CORETYPE values for peers, as ",Haswell"')
    given = parser.parse_args()
    markdown = given.format == "markdown"
    head = _line({name: name for name in _COLUMNS}) + "\n" + "|---" * len(_COLUMNS) + "|"
    rows, failed, untimed = [], [], missing(CASES.values())
    with tempfile.TemporaryDirectory() as scratch:
        inputs = (given.inputs or Path(scratch)).resolve()
        sizes = [Data(inputs, size) for size in SIZES if given.size in (None, size)]
        chosen = [
            (case, data)
            for case in CASES.values()
            for data in sizes
            if re.search(given.only, case.name) and data.shape(case.input) and case.only in (None, data.size)
        ]
        if not chosen:
            parser.error(f"No case matches {given.only!r}. See --list.")
        if markdown and not given.list:
            print(head)
        for case, data in chosen:
            if given.list:
                through = [name for name in ("python", "cli", "http") if getattr(case, name)]
                facts = data.describe(case.input), " ".join(through), case.peer.name if case.peer else ""
                print("{:34} {:5} {:44} {:15} {}".format(case.name, data.size, *facts))
                continue
            inputs.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=inputs) as folder:
                try:
                    for row in Trial(case, data, Path(folder), given.core_types.split(",")).rows():
                        rows.append(row)
                        print(as_markdown(row), file=sys.stdout if markdown else sys.stderr, flush=True)
                except (SystemExit, Exception) as error:  # the other cases still run
                    failed.append(f"{case.name} ({data.size})")
                    print(f"{failed[-1]}: {error}", file=sys.stderr)
    slower = sorted((row for row in rows if row.is_slower), key=lambda row: row.ratio)
    if markdown:
        for title, names in ("Features with no case", untimed), ("Cases that failed", failed):
            print(f"\n{title}: {', '.join(names) or 'none'}.")
        if not given.list:
            print(f"\nSlower than the peer, worst first: {len(slower)} of {len(rows)} rows.\n")
            print("\n".join([head, *map(as_markdown, slower)] if slower else []))
    else:
        found = {"rows": list(map(as_record, rows)), "no_case": untimed, "failed": failed}
        print(json.dumps(found | {"slower": list(map(as_record, slower))}, indent=1))
    sys.exit(bool(slower or failed or untimed))


if __name__ == "__main__":
    main()

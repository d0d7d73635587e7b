"""Tests the optimizer on random models: python -m tests.random_models --count 100000"""

import argparse
import re
import sys
import time
from pathlib import Path

import onnxc

from .campaign import run_campaign
from .check import DROPPED, Verdict
from .commands import NAMES
from .generate import Recipe, golden_folders, usable_goldens


def _read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.random_models", description=__doc__)
    add = parser.add_argument
    add(
        "--count",
        type=int,
        default=2000,
        help="how many valid models to check (default 2000)",
    )
    add("--command", choices=NAMES, default="opt", help="what to test (default opt)")
    add("--seconds", type=float, default=float("inf"), help="stop early, after this long")
    add("--seed", type=int, default=0)
    add(
        "--first",
        type=int,
        default=0,
        metavar="NUMBER",
        help="start at this case, to repeat a failure",
    )
    add(
        "--transposes",
        action="store_true",
        help="plant Transposes around and inside everything",
    )
    add(
        "--goldens",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="text models to disturb (default: the golden cases)",
    )
    add(
        "--out",
        type=Path,
        default=Path("build/findings"),
        metavar="FOLDER",
        help="for shrunk failures",
    )
    add(
        "--shrink",
        type=int,
        default=50,
        metavar="N",
        help="shrink the first N failures (default 50)",
    )
    return parser.parse_args()


def _show_progress(tally, folder):
    if tally.kinds.total() % 500 == 0:
        _save_findings(tally, folder)  # So that an interrupted run leaves them behind.
    if sys.stderr.isatty() and tally.kinds.total() % 500 == 0:
        print(
            f"{tally.checked} checked, {len(tally.findings)} findings",
            end="\r",
            file=sys.stderr,
        )


def _save_findings(tally, folder):
    saved = {}
    for key, finding in sorted(tally.findings.items()):
        path = folder / (re.sub(r"\W+", "_", " ".join(key))[:120] + ".onnxtxt")
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(finding.text, encoding="utf-8")
        saved[path] = finding
    return saved


def main():
    options, start = _read_options(), time.monotonic()
    goldens = usable_goldens(golden_folders(options.transposes) if options.goldens is None else options.goldens)
    recipe = Recipe(options.seed, options.transposes, goldens, command=options.command)
    tally = run_campaign(
        recipe,
        options.count,
        first=options.first,
        most_shrunk=options.shrink,
        progress=lambda tally: _show_progress(tally, options.out),
        seconds=options.seconds,
    )

    for path, finding in _save_findings(tally, options.out).items():
        detail = " ".join(finding.verdict.detail.split())[:200]
        print(f"{path}: {len(finding.numbers)} from case {finding.numbers[0]}: {detail}")
    seconds, dropped = time.monotonic() - start, tally.kinds[DROPPED]
    print(f"{tally.checked} models checked in {seconds:.0f} s; {dropped} more were invalid or did not run")
    for kind, count in tally.kinds.most_common():
        if kind != DROPPED:
            print(f"{count:8} {kind}")
    names = [rule.name for rule in onnxc.rules()]
    idle = [name for name in names if not tally.fired[name]]
    if tally.fired:
        print(f"{len(names) - len(idle)} of {len(names)} rules fired" + (f"; not {', '.join(idle)}" if idle else ""))
    return int(any(Verdict(kind).failed for kind in tally.kinds))


if __name__ == "__main__":
    sys.exit(main())

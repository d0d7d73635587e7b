#!/usr/bin/env python3
"""Compares onnxc with its peers on any ONNX models: correctness, latency, nodes, Transposes, time and memory."""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from environment import DEFAULT_FOLDER, HERE, install_peers, peer_versions
from process import run_measured
from run_peer import PEERS
from tables import INPUT, Cell, Row, is_correct, render

OURS = "onnxc"


class CannotJudgeError(Exception):
    """ONNX Runtime does not run the original, so no result can be called right or wrong."""


@dataclass(frozen=True)
class Bench:
    python: Path
    options: argparse.Namespace

    def measure(self, model: Path, folder: Path) -> Row:
        results = {tool: folder / f"{model.stem}.{tool}.onnx" for tool in self.options.tools}
        row = {tool: self._optimize(tool, model, result) for tool, result in results.items()}
        self._judge(model, {tool: path for tool, path in results.items() if is_correct(row[tool])}, row)
        if self.options.latency:
            self._time({INPUT: model} | {tool: path for tool, path in results.items() if is_correct(row[tool])}, row)
        return row

    def _optimize(self, tool: str, model: Path, result: Path) -> Cell:
        command: list[str | Path] = [self.python, HERE / "run_peer.py", tool, model, result]
        if tool == OURS:
            flags = (flag.replace("{stem}", str(model.with_suffix(""))) for flag in shlex.split(self.options.flags))
            command = [self.options.onnxc, "opt", model, "-o", result, *flags]
        usages = []
        for _ in range(self.options.repeat):
            result.unlink(missing_ok=True)
            usages.append(run_measured(command, self.options.timeout))
            if usages[-1].failure or not result.exists():
                return {"failure": usages[-1].failure or "wrote no result"}
        return {
            key: min(getattr(usage, key) for usage in usages) for key in ("wall_seconds", "cpu_seconds", "peak_bytes")
        }

    def _ask(self, script: str, *arguments: str | Path) -> tuple[list[Cell], str | None]:
        usage = run_measured([self.python, HERE / script, *arguments], self.options.timeout * len(arguments))
        return [json.loads(line) for line in usage.stdout.splitlines()], usage.failure

    def _judge(self, model: Path, results: dict[str, Path], row: Row) -> None:
        waiting = list(results)
        while waiting or INPUT not in row:
            verdicts, failure = self._ask("judge.py", model, *(results[tool] for tool in waiting))
            if not verdicts:
                raise CannotJudgeError(failure)
            row[INPUT] = verdicts[0]
            for verdict in verdicts[1:]:
                row[waiting.pop(0)] |= verdict
            if waiting:
                row[waiting.pop(0)]["failure"] = f"result does not run ({failure})"

    def _time(self, models: dict[str, Path], row: Row) -> None:
        timings, failure = self._ask(
            "latency.py", str(self.options.latency), str(self.options.threads), *models.values()
        )
        if failure:
            print(f"warning: no latency for {models[INPUT]}: {failure}", file=sys.stderr)
        for tool, timing in zip(models, timings, strict=False):
            row[tool] |= timing


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    tools = [OURS, *PEERS]
    add("paths", nargs="+", type=Path, metavar="MODEL_OR_FOLDER")
    add("--tools", type=lambda text: text.split(","), default=tools, help=f"some of {','.join(tools)} (default: all)")
    add("--onnxc", default="onnxc", metavar="PATH", help="the command to measure (default: the one on the PATH)")
    add("--flags", default="", help="more flags for `onnxc opt`, in which {stem} is the model's path without .onnx")
    add("--latency", type=float, nargs="?", const=1.0, metavar="SECONDS", help="run each result this long (default 1)")
    add("--threads", type=int, default=1, metavar="N", help="for --latency (default 1)")
    add("--repeat", type=int, default=1, metavar="N", help="run each tool N times and keep its best time")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="for one tool on one model (default 300)")
    add("--json", type=Path, metavar="FILE", help="write every measurement here")
    add("--keep", type=Path, metavar="FOLDER", help="keep the results here, as MODEL.TOOL.onnx")
    add("--python", type=Path, help="a Python that has the peers already; nothing is installed")
    add("--upgrade", action="store_true", help="look for newer releases of the peers")
    return parser


def _read_options() -> tuple[argparse.Namespace, list[Path]]:
    parser = _parser()
    options = parser.parse_args()
    if unknown := [tool for tool in options.tools if tool not in (OURS, *PEERS)]:
        parser.error(f"unknown tool '{unknown[0]}'; the tools are {', '.join((OURS, *PEERS))}")
    if OURS in options.tools and not shutil.which(options.onnxc):
        parser.error(f"cannot find '{options.onnxc}'; install it with `pip install .`, or give --onnxc PATH")
    if options.repeat < 1 or options.threads < 1:
        parser.error("--repeat and --threads must be at least 1")
    models = []
    for path in options.paths:
        found = [file for file in (sorted(path.rglob("*.onnx")) if path.is_dir() else [path]) if file.is_file()]
        if not found:
            parser.error(f"no model at '{path}'")
        models += found
    return options, models


def main() -> int:
    options, models = _read_options()
    try:
        bench = Bench(options.python or install_peers(DEFAULT_FOLDER, upgrade=options.upgrade), options)
        versions = peer_versions(bench.python)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: cannot set up the peers: {error}")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)

    rows: dict[str, Row] = {}
    for number, model in enumerate(models, 1):
        print(f"[{number}/{len(models)}] {model}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                rows[str(model) if model.stem in rows else model.stem] = bench.measure(
                    model, options.keep or Path(scratch)
                )
            except CannotJudgeError as error:
                print(f"warning: {model} is left out, as it does not run: {error}", file=sys.stderr)
        if options.json:
            options.json.write_text(json.dumps({"versions": versions, "models": rows}, indent=1) + "\n")
    if not rows:
        sys.exit("error: no model could be judged")
    print(render(rows, options.tools, [tool for tool in options.tools if tool != OURS]))
    print("\n" + ", ".join(f"{name} {version}" for name, version in versions.items()))
    return int(OURS in options.tools and not all(is_correct(row[OURS]) for row in rows.values()))


if __name__ == "__main__":
    sys.exit(main())

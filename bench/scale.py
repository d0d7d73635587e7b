#!/usr/bin/env python3
"""Measures onnxc on models that are deep, wide, full of calls, nested or heavy, beside its peers and beside `cp`."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from environment import DEFAULT_FOLDER, HERE, install_peers
from process import Usage, run_measured
from run_peer import PEERS
from tables import markdown

MODELS = [
    "deep:100000",
    "deep:1000000",
    "wide:10000",
    "wide:100000",
    "calls:10000",
    "calls:100000",
    "nested:12",
    "nested:25",
    "embedded:1",
    "heavy:4",
    "heavy:8",
]
GRAPH_COLUMNS = ["Model", "Time (s)", "Peak (MiB)", "Nodes left", "Time / the row above", "Peak / the row above"]
PEER_COLUMNS = ["Fastest peer", "Its time / ours", "Its peak (MiB)", "Its nodes left"]
WEIGHT_COLUMNS = ["Model", "`opt` time (s)", "Time / `cp`", "`opt` peak (MiB)", "`check`", "`infer`", "`print`"]


def _mebibytes(usage: Usage) -> str:
    return f"{usage.peak_bytes / 2**20:.0f}"


@dataclass(frozen=True)
class Scale:
    python: Path
    options: argparse.Namespace
    folder: Path

    def seconds(self, usage: Usage) -> float:
        return usage.cpu_seconds if self.options.cpu_time else usage.wall_seconds

    def empty(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir()
        return self.folder / name

    def best_run(self, *command: str | Path) -> Usage:
        """The fastest of the repeats. The command may write into the folder `out`."""
        usages = []
        for _ in range(self.options.repeat):
            self.empty("out")
            usages.append(run_measured(command, self.options.timeout))
            if usages[-1].failure:
                return usages[-1]
        return min(usages, key=self.seconds)

    def ours(self, *words: str | Path) -> Usage:
        usage = self.best_run(self.options.onnxc, *words)
        if usage.failure:
            sys.exit(f"onnxc {words[0]} failed: {usage.failure}")
        return usage

    def generate(self, kind: str, size: str) -> Path:
        model = self.empty("in") / "model.onnx"
        line: list[str | Path] = [self.python, HERE / "large_models.py", kind.replace("embedded", "heavy"), size, model]
        subprocess.run(line, check=True)
        if kind == "embedded":
            subprocess.run([self.options.onnxc, "convert", model, "-o", model, "--embed"], check=True)
            model.with_name("model.onnx.data").unlink()
        return model

    def optimize(self, model: Path) -> Usage:
        result = self.folder / "out" / model.name
        usage = self.ours("opt", model, "-o", result, "--json")
        # Among the rest, this finds a data file that is too short.
        subprocess.run([self.options.onnxc, "check", result], check=True, stdout=subprocess.DEVNULL)
        return usage

    def fastest_peer(self, model: Path, ours: Usage) -> list[str]:
        result, finished = self.folder / "out" / model.name, []
        for peer in self.options.peers:
            usage = self.best_run(self.python, HERE / "run_peer.py", peer, model, result)
            if usage.failure:
                print(f"{peer}: {usage.failure}", file=sys.stderr)
                continue
            # With no rewrites allowed, the report counts the peer's nodes as it counts ours.
            count: list[str | Path] = [self.options.onnxc, "opt", result, "-o", result, "--max-rewrites=0", "--json"]
            nodes = json.loads(subprocess.run(count, check=True, capture_output=True).stdout)["before"]["nodes"]
            ratio = self.seconds(usage) / self.seconds(ours)
            finished.append((ratio, [peer, f"{ratio:.0f}", _mebibytes(usage), str(nodes)]))
        return min(finished)[1] if finished else ["none finished", "-", "-", "-"]

    def graph_row(self, model: Path, smaller: Usage | None, with_peers: bool) -> tuple[Usage, list[str]]:
        usage = self.optimize(model)
        row = [f"{self.seconds(usage):.3f}", _mebibytes(usage), str(json.loads(usage.stdout)["after"]["nodes"])]
        if smaller:
            row += [
                f"{self.seconds(usage) / self.seconds(smaller):.1f}",
                f"{usage.peak_bytes / smaller.peak_bytes:.1f}",
            ]
        else:
            row += ["-", "-"]
        if self.options.peers:
            row += self.fastest_peer(model, usage) if with_peers else ["-"] * len(PEER_COLUMNS)
        return usage, row

    def weight_row(self, model: Path) -> list[str]:
        copy = self.best_run("cp", "--reflink=never", *model.parent.iterdir(), self.folder / "out")
        usage = self.optimize(model)
        lookers = [self.ours("check", model), self.ours("infer", model, "-o", self.folder / "out" / model.name)]
        lookers.append(self.ours("print", model))
        ratio = "-" if copy.failure else f"{self.seconds(usage) / self.seconds(copy):.1f}"
        return [f"{self.seconds(usage):.2f}", ratio, *map(_mebibytes, [usage, *lookers])]

    def report(self) -> str:
        graphs = [GRAPH_COLUMNS + (PEER_COLUMNS if self.options.peers else [])]
        weights = [WEIGHT_COLUMNS]
        earlier: dict[str, Usage] = {}
        for name in self.options.models:
            kind, _, size = name.partition(":")
            model = self.generate(kind, size)
            if kind in ("heavy", "embedded"):
                weights.append([f"{kind} {size} GiB", *self.weight_row(model)])
            else:
                # The larger model of a kind is there to show growth, and would stall the peers.
                with_peers = kind not in earlier or kind == "nested"
                earlier[kind], row = self.graph_row(model, earlier.get(kind), with_peers)
                graphs.append([f"{kind} {size}", *row])
            print(*(weights if kind in ("heavy", "embedded") else graphs)[-1], sep="  ", file=sys.stderr)
        return "\n\n".join(markdown(table) for table in (graphs, weights) if len(table) > 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, metavar="KIND:SIZE", help=f"default: {' '.join(MODELS)}")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="none if the list is empty")
    parser.add_argument("--onnxc", default="onnxc", help="the command to measure")
    parser.add_argument("--python", type=Path, help="a Python that has onnx and the peers already")
    parser.add_argument("--repeat", type=int, default=1, help="run each command so often and keep its best time")
    parser.add_argument("--timeout", type=float, default=150, help="seconds for one command")
    parser.add_argument("--cpu-time", action="store_true", help="compare user plus system time, for a busy machine")
    parser.add_argument("--scratch", type=Path, help="where the models go; twice the largest must fit")
    options = parser.parse_args()
    python = options.python or install_peers(DEFAULT_FOLDER, upgrade=False)
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        print(Scale(python, options, Path(folder)).report())


if __name__ == "__main__":
    main()

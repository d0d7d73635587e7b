#!/usr/bin/env python3
"""Whole-process time of `onnxc inline` beside that of the official inliner, on one model."""

import argparse
import sys
import tempfile
from pathlib import Path

from process import run_measured

OFFICIAL = (
    "import sys, onnx, onnx.inliner;onnx.save(onnx.inliner.inline_local_functions(onnx.load(sys.argv[1])), sys.argv[2])"
)


def least_cpu_seconds(command: list[str | Path], runs: int) -> float:
    usages = [run_measured(command, timeout=600) for _ in range(runs)]
    for usage in usages:
        if usage.failure:
            sys.exit(f"{command[0]}: {usage.failure}")
    return min(usage.cpu_seconds for usage in usages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "inlined.onnx"
        ours = least_cpu_seconds(["onnxc", "inline", arguments.model, "-o", result], arguments.runs)
        official = least_cpu_seconds([sys.executable, "-c", OFFICIAL, arguments.model, result], arguments.runs)
    print(f"onnxc {ours:.3f} s, onnx.inliner {official:.3f} s of CPU time: {ours / official:.2f} of it")


if __name__ == "__main__":
    main()

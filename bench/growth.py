#!/usr/bin/env python3
"""Runs each command on a model and on one ten times as large, and tabulates how its CPU time and memory grow."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from environment import HERE
from process import Usage, run_measured
from tables import markdown

# {0} is the folder that `prepare` fills.
COMMANDS = {
    "check": "check {0}/model.onnx",
    "infer": "infer {0}/model.onnx -o {0}/out.onnx",
    "print": "print {0}/model.onnx",
    "diff": "diff {0}/model.onnx {0}/copy.onnx",
    "view": "view {0}/model.onnx -o {0}/out.html",
    "partition": "partition {0}/model.onnx --stages 2 -o {0}/parts",
    "convert": "convert {0}/model.onnx --opset 23 -o {0}/out.onnx",
    "edit": "edit {0}/model.onnx --strip-names -o {0}/out.onnx",
    "script": "script {0}/model.py -o {0}/out.onnx",
    "quantize": "quantize {0}/model.onnx --goal size -o {0}/out.onnx",
}


def prepare(onnxc: str, kind: str, size: int, folder: Path) -> Path:
    folder.mkdir()
    model = folder / "model.onnx"
    subprocess.run([sys.executable, HERE / "large_models.py", kind, str(size), model], check=True)
    subprocess.run([onnxc, "convert", model, "-o", folder / "copy.onnx"], check=True, capture_output=True)
    with (folder / "model.py").open("wb") as script:
        subprocess.run([onnxc, "print", model, "--script"], check=True, stdout=script)
    return folder


def describe_growth(small: Usage, large: Usage) -> str:
    if failure := small.failure or large.failure:
        return failure[:60]
    time, memory = large.cpu_seconds / small.cpu_seconds, large.peak_bytes / small.peak_bytes
    return f"{large.cpu_seconds:.2f} s, {time:.0f}x; {memory:.0f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["deep:10000", "wide:3000", "calls:3000"], metavar="KIND:SIZE")
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--onnxc", default="onnxc", help="the command to measure")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one command")
    options = parser.parse_args()
    rows = [["Command", *(f"{name.replace(':', ' ')}0" for name in options.models)]]
    rows += [[f"`{command}`"] for command in options.commands]
    for name in options.models:
        kind, _, size = name.partition(":")
        with tempfile.TemporaryDirectory() as scratch:
            folders = [prepare(options.onnxc, kind, int(size) * n, Path(scratch) / str(n)) for n in (1, 10)]
            for command, row in zip(options.commands, rows[1:], strict=True):
                lines = ([word.format(folder) for word in COMMANDS[command].split()] for folder in folders)
                row.append(describe_growth(*(run_measured([options.onnxc, *line], options.timeout) for line in lines)))
    print("Each cell has the CPU time on the larger model, its growth, and the growth of the peak memory.\n")
    print(markdown(rows))


if __name__ == "__main__":
    main()

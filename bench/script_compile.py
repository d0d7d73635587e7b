"""Times a process that imports a script compiler and compiles 100 functions, for onnxc.script and for onnxscript."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from environment import DEFAULT_FOLDER, install_peers
from process import run_measured

FUNCTIONS = 100
# Only constructs that onnxscript compiles.
FUNCTION = """
@script()
def f{n}(x: FLOAT["N", 8], w: FLOAT[8, 8], steps: INT64) -> FLOAT["N", 8]:
    hidden = op.Tanh(x @ w + {n}.5)
    total = op.Identity(hidden)
    for i in range(steps):
        gate = op.Sigmoid(op.MatMul(hidden, w))
        hidden = gate * hidden + (1.0 - gate) * x
        if op.ReduceSum(hidden, keepdims=0) > {n}.0:
            total = total + op.Softmax(hidden, axis=-1)
        else:
            total = total - hidden[0] * 0.5
    return op.LeakyRelu(total, alpha=0.1)
"""
# What is done with each function after it is compiled. onnxscript has only one way to the bytes of a model.
TO_PROTO = "f{n}.to_model_proto().SerializeToString()\n"
WORKLOADS = {
    "import and compile": ("", ""),
    "and the bytes of each model": ("f{n}.to_model().to_bytes()\n", TO_PROTO),
    "and each as an `onnx.ModelProto`": (TO_PROTO, TO_PROTO),
}


def write_program(path: Path, package: str, use: str) -> Path:
    body = "".join((FUNCTION + use).format(n=n) for n in range(FUNCTIONS))
    path.write_text(f"from {package} import FLOAT, INT64, opset18 as op, script\n{body}")
    return path


def cpu_seconds(python: Path, program: Path) -> float:
    usage = run_measured([python, program], timeout=600)
    if usage.failure:
        sys.exit(f"{program.name}: {usage.failure}")
    return usage.cpu_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, help="a Python that has onnxscript (default: install the peers)")
    parser.add_argument("--runs", type=int, default=5, help="of which the median counts (default 5)")
    flags = parser.parse_args()
    peer = flags.peer_python or install_peers(DEFAULT_FOLDER, upgrade=False)
    print("| Work | onnxc, CPU s | onnxscript, CPU s | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        # Both sides import from bytecode, however they were installed.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = scratch
        for python, modules in [(Path(sys.executable), "onnx, onnxc.script, onnxc._model"), (peer, "onnxscript")]:
            subprocess.run([python, "-c", f"import {modules}"], check=True)
        for work, (our_use, their_use) in WORKLOADS.items():
            sides = [
                (Path(sys.executable), write_program(Path(scratch, "ours.py"), "onnxc.script", our_use)),
                (peer, write_program(Path(scratch, "theirs.py"), "onnxscript", their_use)),
            ]
            rounds = [[cpu_seconds(*side) for side in sides] for _ in range(flags.runs)]
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {work} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()

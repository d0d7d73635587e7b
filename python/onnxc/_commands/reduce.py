"""Shrink a failing model, and write it with its inputs."""

import sys
from pathlib import Path

import numpy as np

from .._errors import UsageError
from .._reduce import reduce
from .._running.samples import sample_sources
from .._running.saving import save_arrays
from .._running.text import printable
from ._flags import Flags, generation_keywords, model_operand, print_json

_MOST_NODES_PRINTED = 40


def _files(flags: Flags) -> dict[str, Path]:
    source = flags.operands[0]
    output = Path(flags.output or f"{'model' if source == '-' else Path(source).stem}.reduced.onnx")
    if flags.output == "-" or not output.name:
        raise UsageError("-o needs the name of a file, as the inputs go beside it")
    files = {"model": output, **{part: output.with_suffix(f".{part}.npz") for part in ("inputs", "expected")}}
    samples = [sample for sample in sample_sources(flags.data) if isinstance(sample, Path) and sample.exists()]
    for path in (path for path in files.values() if path.exists()):
        if not flags.output:
            raise UsageError(f"{path} exists; to replace it, write '-o {output}'")
        if any(path.samefile(sample) for sample in samples):
            raise UsageError(f"the output would replace the sample {path}")
    return files


def _progress(nodes: int) -> None:
    print(f"\r{nodes} nodes still fail\033[K", end="", file=sys.stderr, flush=True)


def main(flags: Flags) -> int:
    files = _files(flags)
    result = reduce(
        model_operand(flags.operands[0]),
        **{name: getattr(flags, name) for name in ("target", "check", "match", "data", "rtol", "atol")},
        **generation_keywords(flags),
        progress=_progress if sys.stderr.isatty() else None,
    )
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr)
    save_arrays(result.inputs, files["inputs"])
    if result.expected and all(isinstance(value, np.ndarray) for value in result.expected.values()):
        save_arrays(result.expected, files["expected"])
    else:
        files.pop("expected").unlink(missing_ok=True)  # That of an earlier run would not belong to this model.
    result.model.save(files["model"])
    if flags.json:
        counts = {key: getattr(result, key) for key in ("nodes_before", "nodes_after", "attempts")}
        failure = {"kind": result.failure.kind, "message": result.failure.message}
        print_json({"failure": failure, **counts, "files": {part: str(path) for part, path in files.items()}})
        return 0
    if result.nodes_after <= _MOST_NODES_PRINTED:
        print(*map(printable, str(result.model).splitlines()), "", sep="\n")
    print(printable(f"{result.failure.kind}: {result.failure.message}"))
    print(f"{result.nodes_after} of {result.nodes_before} nodes fail in the same way, after {result.attempts} attempts")
    print(printable(f"wrote {', '.join(map(str, files.values()))}"))
    return 0

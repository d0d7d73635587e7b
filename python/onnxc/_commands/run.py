"""Run a model on ONNX Runtime, and report its outputs and latency."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import Error, UsageError
from .._files import all_or_nothing
from .._run import RunResult, run
from .._running.compare import describe
from .._running.text import table
from ._flags import Flags, generation_keywords, model_operand, print_json

_VALUES_SHOWN = 4


def _facts(value: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {"type": describe(value)}
    if isinstance(value, np.ndarray):
        facts["first"] = value.ravel()[:_VALUES_SHOWN].tolist()
        if value.dtype.kind in "fiu" and (finite := value[np.isfinite(value)]).size:
            facts |= {
                "min": finite.min().item(),
                "mean": finite.mean(dtype=np.float64).item(),
                "max": finite.max().item(),
            }
        if value.dtype.kind == "f":
            facts["not_finite"] = int((~np.isfinite(value)).sum())
    return facts


def _number(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float) else "" if value is None else repr(value)


def _row(role: str, name: str, value: Any) -> list[str]:
    facts = _facts(value)
    first = " ".join(map(_number, facts.get("first", []))) + " ..." * (getattr(value, "size", 0) > _VALUES_SHOWN)
    warning = f"  ({facts['not_finite']} NaN or infinite)" if facts.get("not_finite") else ""
    return [role, name, facts["type"], *(_number(facts.get(key)) for key in ("min", "mean", "max")), first + warning]


def _report(result: RunResult) -> str:
    sides = (("input", result.inputs), ("output", result.outputs))
    rows = [_row(role, name, value) for role, values in sides for name, value in values.items()]
    fastest, slowest = (1000 * pick(result.run_seconds) for pick in (min, max))
    spread = f"the median of {len(result.run_seconds)} runs from {fastest:.3f} to {slowest:.3f} ms"
    times = [
        f"start-up  {1000 * result.startup_seconds:.1f} ms",
        f"latency   {1000 * result.latency_seconds:.3f} ms, {spread}",
    ]
    return "\n".join([*table([["", "name", "type", "min", "mean", "max", "values"], *rows]), "", *times])


def _save(outputs: dict[str, Any], path: Path) -> None:
    """As numpy.savez does, but all or nothing, and under any names."""
    if other := [name for name, value in outputs.items() if not isinstance(value, np.ndarray)]:
        raise Error(f"an .npz file holds only tensors, and the output {other[0]!r} is {describe(outputs[other[0]])}")
    with all_or_nothing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, value in outputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, value.astype(str) if value.dtype.kind == "O" else value, allow_pickle=False)


def main(flags: Flags) -> int:
    if flags.output is not None and not Path(flags.output).name:
        raise UsageError("-o needs the name of a file")
    result = run(
        model_operand(flags.operands[0]),
        flags.data,
        repeat=flags.repeat,
        threads=flags.threads,
        runtime_optimizations=not flags.no_runtime_optimizations,
        **generation_keywords(flags),
    )
    if flags.output:
        _save(result.outputs, Path(flags.output))
    if flags.json:
        sides = {side: {name: _facts(v) for name, v in getattr(result, side).items()} for side in ("inputs", "outputs")}
        print_json(sides | {key: getattr(result, key) for key in ("startup_seconds", "latency_seconds", "run_seconds")})
    else:
        print(_report(result))
    return 0

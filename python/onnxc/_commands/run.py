"""Run a model, and report its outputs and latency."""

import itertools
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import UsageError
from .._files import file_error
from .._run import NotFinite, RunResult, run_each
from .._running.compare import describe, is_float
from .._running.samples import sample_sources
from .._running.saving import save_arrays
from .._running.text import printable, table
from ._flags import Flags, generation_keywords, model_operand, print_json

_VALUES_SHOWN = 4


def _facts(value: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {"type": describe(value)}
    if isinstance(value, np.ndarray):
        array = value.astype(np.float64) if is_float(value.dtype) else value
        first = array.ravel()[:_VALUES_SHOWN].tolist()
        facts["first"] = [str(item) if isinstance(item, complex | bytes) else item for item in first]
        if array.dtype.kind in "fiu" and (finite := array[np.isfinite(array)]).size:
            facts |= {"min": finite.min().item(), "mean": finite.mean().item(), "max": finite.max().item()}
        if array.dtype.kind == "f":
            facts["not_finite"] = int((~np.isfinite(array)).sum())
    return facts


def _number(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float) else "" if value is None else repr(value)


def _row(role: str, name: str, value: Any) -> list[str]:
    facts = _facts(value)
    first = " ".join(map(_number, facts.get("first", []))) + " ..." * (getattr(value, "size", 0) > _VALUES_SHOWN)
    warning = f"  ({facts['not_finite']} NaN or infinite)" if facts.get("not_finite") else ""
    return [role, name, facts["type"], *(_number(facts.get(key)) for key in ("min", "mean", "max")), first + warning]


def _report(result: RunResult) -> str:
    inner = {name: value for name, value in result.values.items() if name not in result.outputs}
    sides = (("input", result.inputs), ("", inner), ("output", result.outputs))
    rows = [_row(role, name, value) for role, values in sides for name, value in values.items()]
    fastest, slowest = (1000 * pick(result.run_seconds) for pick in (min, max))
    spread = f"the median of {len(result.run_seconds)} runs from {fastest:.3f} to {slowest:.3f} ms"
    times = [
        f"start-up  {1000 * result.startup_seconds:.1f} ms",
        f"latency   {1000 * result.latency_seconds:.3f} ms, {spread}",
    ]
    return "\n".join([*table([["", "name", "type", "min", "mean", "max", "values"], *rows]), "", *times])


def _finding(found: NotFinite) -> str:
    node = f"{found.op_type} '{found.node}'" if found.node else f"a {found.op_type} node"
    effect = "" if found.reaches_output else "; it does not reach an output"
    rows = [
        [role, one.name, one.type, _number(one.min), _number(one.max), str(one.nans), str(one.infinities)]
        for role, ranges in (("input", found.inputs), ("result", [found.result]))
        for one in ranges
    ]
    heading = printable(f"the first {found.kind} is in '{found.result.name}', the result of {node}{effect}")
    return "\n".join([heading, *table([["", "name", "type", "min", "max", "NaNs", "infinities"], *rows])])


def _as_json(result: RunResult) -> dict[str, Any]:
    sides = {side: getattr(result, side) for side in ("inputs", "outputs", "values")}
    facts = {side: {name: _facts(value) for name, value in values.items()} for side, values in sides.items()}
    others = {key: getattr(result, key) for key in ("sample", "startup_seconds", "latency_seconds", "run_seconds")}
    return facts | others | {"not_finite": [asdict(found) for found in result.not_finite]}


def _saved(result: RunResult) -> dict[str, Any]:
    """Inner sequences are saved element by element, and inner maps not at all."""
    values: dict[str, Any] = {}
    for name, value in result.values.items():
        items = {f"{name}[{n}]": item for n, item in enumerate(value)} if isinstance(value, list) else {name: value}
        values |= {key: item for key, item in items.items() if isinstance(item, np.ndarray)}
    return values | {name: value for name, value in result.outputs.items() if name not in result.values}


def _destinations(output: str | None, data: str | None) -> list[Path | None]:
    """For each sample, the file for its outputs. For a folder of samples, -o is a folder too."""
    sources = [source for source in sample_sources(data) if isinstance(source, Path)]
    if output is None:
        return [None] * max(len(sources), 1)
    if not output or (not Path(output).name and len(sources) < 2):
        raise UsageError("-o needs the name of a file")
    is_folder = len(sources) > 1 or (data and sources != [Path(data)] and Path(output).suffix.lower() != ".npz")
    paths = [Path(output, source.name.removesuffix(source.suffix) + ".npz") for source in sources if is_folder]
    for path, source in zip(paths or [Path(output)], sources, strict=False):
        if path.exists() and source.exists() and path.samefile(source):
            raise UsageError(f"-o would replace the sample {source}")
    return [*paths] or [Path(output)]


def _save(result: RunResult, path: Path, output: str) -> None:
    if path != Path(output):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise file_error(path.parent, f"cannot make the folder: {error.strerror}") from None
    save_arrays(_saved(result), path)


def main(flags: Flags) -> int:
    destinations = _destinations(flags.output, flags.data)
    results = run_each(
        model_operand(flags.operands[0]),
        flags.data,
        target=flags.target,
        repeat=(10 if len(destinations) == 1 else 1) if flags.repeat is None else flags.repeat,
        threads=flags.threads,
        runtime_optimizations=not flags.no_runtime_optimizations,
        all_values=flags.all_values,
        find_nan=flags.find_nan,
        **generation_keywords(flags),
    )
    reports, findings = [], list[NotFinite]()
    for number, result, path in zip(itertools.count(), results, destinations):
        if path:
            _save(result, path, flags.output)
        # Of many samples with NaNs, one is enough to explain them.
        is_news = bool(result.not_finite) and (
            not findings or result.not_finite[-1].reaches_output > findings[-1].reaches_output
        )
        findings = result.not_finite if is_news else findings
        if flags.json:
            reports.append(_as_json(result))
            continue
        if number == 0:
            print(_report(result), end="\n\n" if len(destinations) > 1 else "\n")
        if len(destinations) > 1:
            print(f"{printable(result.sample or '')}  {1000 * result.latency_seconds:.3f} ms")
        if is_news:
            print(*(f"\n{_finding(found)}" for found in findings), sep="\n")
    if flags.json:
        print_json(reports[0] | {"samples": reports} if len(reports) > 1 else reports[0])
    elif flags.find_nan and not findings:
        print("\nno node makes a NaN or an infinity")
    return int(any(found.reaches_output for found in findings))

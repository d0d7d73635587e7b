"""Turns measurements into Markdown tables: one per quantity, then a summary of ratios."""

import statistics
from collections.abc import Callable
from typing import Any

Cell = dict[str, Any]
Row = dict[str, Cell]  # By tool; INPUT describes the model as it came.

INPUT = "input"
_SLOWER = 1.03


def is_correct(cell: Cell) -> bool:
    return not cell.get("failure")


def _latency(cell: Cell) -> str:
    return f"{cell['latency_ratio']:.3f} ± {cell['latency_noise']:.3f}"


_QUANTITIES: dict[str, tuple[str, Callable[[Cell], str]]] = {
    "nodes": ("Nodes", lambda cell: str(cell["nodes"])),
    "transposes": ("Transposes", lambda cell: str(cell["transposes"])),
    "wall_seconds": ("Wall time (s)", lambda cell: f"{cell['wall_seconds']:.3f}"),
    "cpu_seconds": ("CPU time (s)", lambda cell: f"{cell['cpu_seconds']:.3f}"),
    "peak_bytes": ("Peak memory (MiB)", lambda cell: f"{cell['peak_bytes'] / 2**20:.0f}"),
    "latency_ratio": ("Latency / the input's", _latency),
    "startup_seconds": ("Session start-up (ms)", lambda cell: f"{cell['startup_seconds'] * 1000:.1f}"),
}


def markdown(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    padded = (
        [line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in (lines[0], rule, *lines[1:])
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def _quantity_table(rows: dict[str, Row], tools: list[str], key: str) -> str:
    title, show = _QUANTITIES[key]
    columns = [tool for tool in (INPUT, *tools) if any(key in row[tool] for row in rows.values())]

    def text(cell: Cell) -> str:
        if not is_correct(cell):
            return "failed"
        return show(cell) if key in cell else "-"

    return markdown([[title, *columns], *([name, *(text(row[t]) for t in columns)] for name, row in rows.items())])


def _mean_ratio(rows: dict[str, Row], tool: str, key: str, baselines: list[str]) -> str:
    """The geometric mean of the tool's figure over the least among the correct baselines."""
    ratios = []
    for row in rows.values():
        least = min((row[b][key] for b in baselines if is_correct(row[b]) and key in row[b]), default=0)
        if least and is_correct(row[tool]) and row[tool].get(key):
            ratios.append(row[tool][key] / least)
    return f"{statistics.geometric_mean(ratios):.3f}" if ratios else "-"


def _count(rows: dict[str, Row], tool: str, holds: Callable[[Cell, Row], bool]) -> str:
    return str(sum(is_correct(row[tool]) and holds(row[tool], row) for row in rows.values()))


def _summary(rows: dict[str, Row], tools: list[str], peers: list[str], timed: bool) -> str:
    def trails(key: str) -> Callable[[Cell, Row], bool]:
        return lambda cell, row: any(is_correct(row[peer]) and row[peer][key] < cell[key] for peer in peers)

    def slower(cell: Cell, _: Row) -> bool:
        return bool(cell.get("latency_ratio", 1) - cell.get("latency_noise", 0) > _SLOWER)

    def is_outrun(cell: Cell, row: Row) -> bool:
        others = (row[peer] for peer in peers if is_correct(row[peer]) and "latency_ratio" in row[peer])
        least = cell.get("latency_ratio", 0) - cell.get("latency_noise", 0)
        return any(other["latency_ratio"] + other["latency_noise"] < least for other in others)

    counts = {f"Correct results, of {len(rows)}": lambda _cell, _row: True}
    ratios = {"Nodes / the input's": ("nodes", [INPUT])}
    if peers:
        counts |= {"Models with more nodes than a peer": trails("nodes")}
        counts |= {"Models with more Transposes than a peer": trails("transposes")}
        ratios |= {
            "Nodes / the best peer's": ("nodes", peers),
            "Wall time / the fastest peer's": ("wall_seconds", peers),
            "CPU time / the fastest peer's": ("cpu_seconds", peers),
            "Peak memory / the leanest peer's": ("peak_bytes", peers),
        }
    if timed:
        counts |= {"Models over 3% slower, beyond noise": slower}
        ratios |= {"Latency / the input's": ("latency_ratio", [INPUT])}
        ratios |= {"Session start-up / the input's": ("startup_seconds", [INPUT])}
    if timed and peers:
        counts |= {"Models on which a peer is faster, beyond noise": is_outrun}
        ratios |= {"Latency / the fastest peer's": ("latency_ratio", peers)}
    return markdown(
        [
            ["Summary", *tools],
            *([title, *(_count(rows, tool, holds) for tool in tools)] for title, holds in counts.items()),
            *([title, *(_mean_ratio(rows, tool, *ratio) for tool in tools)] for title, ratio in ratios.items()),
        ]
    )


def render(rows: dict[str, Row], tools: list[str], peers: list[str]) -> str:
    measured = {key for row in rows.values() for cell in row.values() for key in cell}
    parts = [_quantity_table(rows, tools, key) for key in _QUANTITIES if key in measured]
    failures = [
        f"- {t} on {name}: {row[t]['failure']}" for name, row in rows.items() for t in tools if not is_correct(row[t])
    ]
    if failures:
        parts.append("\n".join(failures))
    return "\n\n".join([*parts, _summary(rows, tools, peers, "latency_ratio" in measured)])

"""A profile as tables."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

from .._running.text import printable, table
from .times import NodeTime, Profile, Total

# Modules with less of the time are left to --json.
_SMALLEST_MODULE = 0.03
_MOST_MODULES = 24
_OPERATORS_SHOWN = 4


def _count(number: float) -> str:
    power = next((power for power in (4, 3, 2, 1) if number >= 999.5 * 1000 ** (power - 1)), 0)
    return f"{number / 1000**power:.3g}{' kMGT'[power]}".strip() if number else ""


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.3f}"


def _whole(profile: Profile) -> float:
    return sum(node.seconds for node in profile.nodes) or 1


def _figures(item: NodeTime | Total, whole: float) -> list[str]:
    return [_milliseconds(item.seconds), f"{item.seconds / whole:.1%}", _count(item.operations), _count(item.bytes)]


def _fused(node: NodeTime) -> str:
    operators = [op_type for op_type in node.nodes.values() if op_type != "Identity"] or list(node.nodes.values())
    if len(operators) > _OPERATORS_SHOWN:
        return f"{node.op_type}, {len(operators)} nodes"
    return "+".join(operators) or "(added)"


def _node_table(profile: Profile, top: int) -> list[str]:
    nodes, whole = sorted(profile.nodes, key=lambda node: -node.seconds), _whole(profile)
    shown, rest = (nodes[:top], nodes[top:]) if top else (nodes, [])
    rows = [[*_figures(n, whole), _fused(n), n.kernel, n.name if n.nodes else f"at {n.name}"] for n in shown]
    if rest:
        seconds = sum(node.seconds for node in rest)
        rows.append([*_figures(Total(0, seconds, 0, 0), whole), "", "", f"{len(rest)} more"])
    return table([["ms", "share", "operations", "bytes", "operators", "runs as", "node"], *rows])


def _modules_to_show(*profiles: Profile) -> list[str]:
    """As a tree, without a module that has all its time from one inside it."""
    shares: dict[str, float] = {}
    for profile in profiles:
        whole = _whole(profile)
        for name, total in profile.by_module.items():
            shares[name] = max(shares.get(name, 0), total.seconds / whole)
    covered = {parent for name in shares if shares.get(parent := name.rpartition("/")[0]) == shares[name]}
    large = [name for name in shares if shares[name] >= _SMALLEST_MODULE and name not in covered]
    order = {name: place for place, name in enumerate(shares)}
    chosen = sorted(large, key=lambda name: -shares[name])[:_MOST_MODULES]
    return sorted(
        chosen, key=lambda name: [order[path] for path in itertools.accumulate(name.split("/"), "{}/{}".format)]
    )


def _total_table(heading: str, totals: Mapping[str, Total], names: list[str], whole: float) -> list[str]:
    rows = [[*_figures(totals[name], whole), str(totals[name].count), name] for name in names]
    return table([["ms", "share", "operations", "bytes", "nodes", heading], *rows]) if rows else []


def _change_table(heading: str, sides: list[Mapping[str, Total]], names: list[str]) -> list[str]:
    rows = []
    for name in names:
        a, b = (side.get(name, Total(0, 0, 0, 0)) for side in sides)
        times = [_milliseconds(a.seconds), _milliseconds(b.seconds), f"{1000 * (b.seconds - a.seconds):+.3f}"]
        rows.append([*times, f"{a.count} -> {b.count}", name])
    return table([["first ms", "second ms", "change", "nodes", heading], *rows]) if rows else []


def _verdict(other: Profile) -> str:
    ratio = f"the second takes {other.ratio:.3f} of the first's time, give or take {other.noise:.3f}"
    return ratio if abs(other.ratio - 1) > other.noise else f"{ratio}: no clear difference"


def report(profile: Profile, top: int) -> str:
    both = [profile, profile.other] if profile.other else [profile]
    latencies = [printable(f"{one.name}: {_milliseconds(one.seconds)} ms on {one.runtime}") for one in both]
    modules = _modules_to_show(*both)
    if profile.other:
        operators = [one.by_operator for one in both]
        parts = [[printable(f"{one.name}:"), *_node_table(one, top)] for one in both]
        parts.append(_change_table("operator", [*operators], list(operators[0] | operators[1])))
        parts.append(_change_table("module", [one.by_module for one in both], modules))
        latencies.append(_verdict(profile.other))
    else:
        parts = [_node_table(profile, top)]
        parts.append(_total_table("operator", profile.by_operator, list(profile.by_operator), _whole(profile)))
        parts.append(_total_table("module", profile.by_module, modules, _whole(profile)))
    return "\n\n".join("\n".join(lines) for lines in [*parts, latencies] if lines)

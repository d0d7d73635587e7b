"""Report where a model's time goes, or compare two models' times."""

from dataclasses import asdict
from typing import Any

from .._profile import Profile, profile
from .._profiling.text import report
from ._flags import Flags, generation_keywords, model_operand, print_json, require_drawable


def _as_json(result: Profile) -> dict[str, Any]:
    totals = {key: getattr(result, key) for key in ("by_operator", "by_module")}
    return {
        **{key: getattr(result, key) for key in ("name", "runtime", "seconds")},
        "nodes": [asdict(node) for node in result.nodes],
        **{key: {name: asdict(total) for name, total in table.items()} for key, table in totals.items()},
    }


def main(flags: Flags) -> int:
    require_drawable(flags.view)
    model, *others = map(model_operand, flags.operands)
    result = profile(
        model,
        others[0] if others else None,
        **{name: getattr(flags, name) for name in ("data", "target", "repeat", "threads")},
        runtime_optimizations=not flags.no_runtime_optimizations,
        **generation_keywords(flags),
    )
    if flags.view:
        (result.other or result).view().save(flags.view)
    if not flags.json:
        print(report(result, flags.top))
    elif other := result.other:
        print_json(_as_json(result) | {"other": _as_json(other) | {"ratio": other.ratio, "noise": other.noise}})
    else:
        print_json(_as_json(result))
    return 0

"""Compare a model with another, with a function or with saved outputs. Exits with 1 unless they agree."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._errors import UsageError
from .._functions import load_function
from .._running.text import report
from .._verify import verify
from .._view import Heat, view
from ._flags import Flags, generation_keywords, model_operand, print_json, require_drawable


def _reference(word: str) -> Any:
    if re.search(r"\.py(:|$)", word) and not (Path(word).exists() and not word.endswith(".py")):
        return load_function(word, "reference")
    return model_operand(word)


def _pairs(texts: list[str]) -> dict[str, str]:
    pairs = {old: new for old, _, new in (text.partition("=") for text in texts) if old and new}
    if len(pairs) < len(texts):
        raise UsageError("--map takes OLD=NEW, and each OLD once")
    return pairs


def main(flags: Flags) -> int:
    require_drawable(flags.view)
    first = _reference(flags.operands[0])
    result = verify(
        first,
        *map(model_operand, flags.operands[1:]),
        data=flags.data or None,
        expect=flags.expect,
        target=flags.target,
        map=_pairs(flags.map),
        outputs=flags.outputs,
        exact=flags.exact,
        rtol=flags.rtol,
        atol=flags.atol,
        measure=flags.measure,
        agree=flags.agree,
        layers=flags.layers or bool(flags.view),
        assume_nonempty=flags.assume_nonempty,
        **generation_keywords(flags),
    )
    if flags.view:
        errors = {one.name: one.relative_error for one in result.layers if one.reaches_output or not one.problem}
        view(first, heat=Heat("relative error", errors, "{:.1e}")).save(flags.view)
    if flags.json:
        print_json({"passed": result.passed, **asdict(result)})
    else:
        print(report(result, layers=flags.layers))
        if flags.target and not result and not result.first_divergence:
            print(f"note: if the runtime is at fault, `onnxc reduce MODEL --target {flags.target}` finds the nodes")
    return 0 if result else 1

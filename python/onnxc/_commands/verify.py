"""Run two models on ONNX Runtime and compare their outputs. Exits with 1 unless they agree."""

from dataclasses import asdict

from .._running.text import report
from .._verify import verify
from ._flags import Flags, generation_keywords, model_operand, print_json


def main(flags: Flags) -> int:
    result = verify(
        model_operand(flags.operands[0]),
        model_operand(flags.operands[1]),
        data=flags.data or None,
        exact=flags.exact,
        rtol=flags.rtol,
        atol=flags.atol,
        assume_nonempty=flags.assume_nonempty,
        **generation_keywords(flags),
    )
    if flags.json:
        print_json({"passed": result.passed, **asdict(result)})
    else:
        print(report(result))
    return 0 if result else 1

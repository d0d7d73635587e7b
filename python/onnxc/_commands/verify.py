"""Run two models on ONNX Runtime and compare their outputs. Exits with 1 unless they agree."""

from dataclasses import asdict

from .._running.text import report
from .._verify import verify
from ._flags import (
    add_comparison_flags,
    add_generation_flags,
    generation_keywords,
    model_operand,
    new_parser,
    print_json,
)


def main(words: list[str]) -> int:
    examples = ["onnxc verify model.onnx small.onnx", "onnxc verify model.onnx small.onnx --data sample.npz --exact"]
    parser = new_parser("verify", __doc__, examples)
    parser.add_argument("first", metavar="A", help="the original")
    parser.add_argument(
        "second", metavar="B", help="the model, or the manifest of a partition, that should give its results"
    )
    add_generation_flags(parser)
    add_comparison_flags(parser)
    flags = parser.parse_args(words)
    result = verify(
        model_operand(flags.first),
        model_operand(flags.second),
        data=flags.data,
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

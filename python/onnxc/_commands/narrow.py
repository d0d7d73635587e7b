"""The Python half of `onnxc convert --verify`, which has checked the flags."""

import sys

from .._running.text import summary
from .._verify import narrow_verified
from ._flags import add_comparison_flags, comma_list, named_shape, new_parser


def main(words: list[str]) -> int:
    parser = new_parser("convert --verify", __doc__)
    add_comparison_flags(parser)
    add = parser.add_argument
    add("model")
    add("--output", required=True)
    add("--verify-input", type=named_shape, action="append", default=[])
    add("--opset", type=int)
    for name in ("--expand", "--keep-float"):
        add(name, type=comma_list, action="extend", default=[])
    for name in ("--float16", "--bfloat16"):
        add(name, dest="precision", action="store_const", const=name[2:])
    add("--convert-io", action="store_true")
    add("--no-check", dest="check", action="store_false")
    add("--external-data", action="store_const", const=True)
    add("--embed", dest="external_data", action="store_const", const=False)
    flags = parser.parse_args(words)
    options = ("precision", "convert_io", "keep_float", "opset", "expand", "assume_nonempty", "check")
    done = narrow_verified(
        flags.model,
        flags.data,
        dict(flags.verify_input),
        flags.rtol,
        flags.atol,
        {name: getattr(flags, name) for name in options},
    )
    done.model.save(flags.output, external_data=flags.external_data)
    for warning in [*done.model.warnings, *([f"warning: {done.warning}"] if done.warning else [])]:
        print(warning, file=sys.stderr)
    print(f"verified: {summary(done.verification)}", file=sys.stderr)
    return 0

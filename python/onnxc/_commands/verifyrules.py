"""The Python half of `onnxc rules --verify`."""

from dataclasses import asdict

from .._running.text import printable
from .._verify_rules import verify_rules
from ._flags import new_parser, print_json


def main(words: list[str]) -> int:
    parser = new_parser("rules --verify", __doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--rtol", type=float)
    parser.add_argument("--atol", type=float)
    parser.add_argument("--json", action="store_true")
    flags = parser.parse_args(words)
    verdicts = verify_rules(flags.files, rtol=flags.rtol, atol=flags.atol)
    if flags.json:
        print_json([asdict(verdict) for verdict in verdicts])
    else:
        for one in verdicts:
            print(printable(f"{one.verdict:12}{one.rule}: {one.reason or f'the same on {one.trials} sets of inputs'}"))
    return 0 if all(verdicts) else 1

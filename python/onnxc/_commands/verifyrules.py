"""The Python half of `onnxc rules --verify`."""

from dataclasses import asdict

from .._running.text import printable
from .._verify_rules import verify_rules
from ._flags import Flags, print_json


def main(flags: Flags) -> int:
    verdicts = verify_rules(flags.operands, rtol=flags.rtol, atol=flags.atol)
    if flags.json:
        print_json([asdict(verdict) for verdict in verdicts])
    else:
        for one in verdicts:
            print(printable(f"{one.verdict:12}{one.rule}: {one.reason or f'the same on {one.trials} sets of inputs'}"))
    return 0 if all(verdicts) else 1

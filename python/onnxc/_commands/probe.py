"""Measure a runtime, and write a target file for it."""

import sys

from .._files import all_or_nothing
from .._probe.probe import probe
from ._flags import Flags


def main(flags: Flags) -> int:
    def show(name: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{name}", end="", file=sys.stderr, flush=True)

    text = probe(flags.operands[0].lower(), only=flags.only, progress=show)
    show("")
    if flags.output == "-":
        sys.stdout.write(text)
    else:
        with all_or_nothing(flags.output) as partial:
            partial.write_bytes(text.encode())
    return 0

"""Measure a runtime, and write a target file for it."""

import json
import sys
from typing import Any

from .._files import all_or_nothing
from .._probe.probe import probe
from ._flags import Flags, print_json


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
    if flags.output != "-":
        _summarize(json.loads(text), flags)
    return 0


def _summarize(target: dict[str, Any], flags: Flags) -> None:
    missing = [name for name, forms in target["operators"].items() if not forms]
    faults = [name for name, symptom in target["faults"].items() if symptom]
    present = len(target["operators"]) - len(missing)
    version = target["runtime_version"]
    if flags.json:
        print_json({"ok": True, "version": version, "present": present, "missing": missing, "faults": faults})
    else:
        print(f"version {version}: {present} operators, {len(missing)} missing, {len(faults)} faults")

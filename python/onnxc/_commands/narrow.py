"""`onnxc convert --float16` and `--bfloat16`, which run the model. The command has checked the flags."""

import sys
import warnings
from dataclasses import asdict

from .._convert import convert_and_measure
from .._model import load
from .._running.text import summary
from ._flags import Flags, model_operand, print_json


def main(flags: Flags) -> int:
    names = ("convert_io", "keep_float", "opset", "expand", "assume_nonempty", "target")
    options = {name: getattr(flags, name) for name in names}
    options |= {"precision": "float16" if flags.float16 else "bfloat16", "check": not flags.no_check}
    model = load(model_operand(flags.operands[0]))
    with warnings.catch_warnings(record=True) as issued:
        done = convert_and_measure(model, flags.data or None, flags.verify_input, flags.rtol, flags.atol, options)
    if flags.output == "-":
        sys.stdout.buffer.write(done.model.to_bytes())
    else:
        done.model.save(flags.output, external_data=flags.external_data or (False if flags.embed else None))
    said = list(dict.fromkeys(map(str, [*(one.message for one in issued), *done.model.warnings])))
    said += [f"warning: {done.warning}"] if done.warning else []
    print(*said, f"verified: {summary(done.verification)}", sep="\n", file=sys.stderr)
    if flags.json:
        verification = {"passed": done.verification.passed, **asdict(done.verification)}
        print_json({"ok": True, "warnings": said, "kept_in_float": done.kept, "verification": verification})
    return 0

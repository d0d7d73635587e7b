"""The Python half of `onnxc convert --verify`, which has checked the flags."""

import sys

from .._running.text import summary
from .._verify import narrow_verified
from ._flags import Flags


def main(flags: Flags) -> int:
    options = {
        name: getattr(flags, name) for name in ("convert_io", "keep_float", "opset", "expand", "assume_nonempty")
    }
    options |= {"precision": "float16" if flags.float16 else "bfloat16", "check": not flags.no_check}
    done = narrow_verified(flags.operands[0], flags.data or None, flags.verify_input, flags.rtol, flags.atol, options)
    done.model.save(flags.output, external_data=flags.external_data or (False if flags.embed else None))
    for warning in [*done.model.warnings, *([f"warning: {done.warning}"] if done.warning else [])]:
        print(warning, file=sys.stderr)
    print(f"verified: {summary(done.verification)}", file=sys.stderr)
    return 0

"""The Python half of `onnxc opt --verify`. Beside its own flags, that command passes:

result, rewrites: the file that it is about to write, and how many rewrites made it.
optimizer_command: makes the same model again, which is needed only to find the rewrite at fault.
verdict_file: where the outcome goes, as JSON.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._errors import Error, UsageError
from .._running.baseline import Baseline
from .._running.blame import NotVerified, Optimized, deployed_settings, verify_or_blame
from .._running.compare import Tolerance
from .._running.opening import open_runnable
from .._running.runnable import Settings
from .._running.sizes import Sizes
from .._running.text import summary, untested_note
from .._running.verification import Verification
from ._flags import Flags
from ._optimizer import run_optimizer


def _verify(flags: Flags) -> Verification:
    source = flags.operands[0]

    def optimize(limit: int | None) -> Optimized:
        if limit is None:
            return Optimized(flags.result, flags.rewrites, "", "")
        path = Path(flags.verdict_file).with_name("partly-optimized.onnx")
        report = run_optimizer(flags, path, f"--max-rewrites={limit}")
        return Optimized(path, report["rewrites"], report["last_rule"], report["last_node"])

    tolerance = Tolerance(flags.exact, flags.rtol, flags.atol)
    with open_runnable(source, "the original") as original:
        baseline = Baseline(original, Settings())
        baseline.outputs = [name for name in original.outputs if name not in flags.drop_outputs]
        settings = deployed_settings(baseline, flags.target)
        sizes = Sizes(flags.input | flags.verify_input, flags.dim)
        baseline.gather(flags.data or None, sizes, 0, empty=settings is baseline.settings and not flags.assume_nonempty)
        layouts = dict(text.rsplit(":", 1) for text in flags.layout)
        verification = verify_or_blame(baseline, optimize, tolerance, layouts, settings)[1]
    print(f"verified: {summary(verification)}, on {settings.runner.title}", *untested_note(verification), sep="\n")
    return verification


def main(flags: Flags) -> int:
    verdict: dict[str, Any]
    try:
        verdict = {"passed": True, **asdict(_verify(flags))}
    except Error as error:
        print(*error.diagnostics, sep="\n", file=sys.stderr)
        if isinstance(error, UsageError):
            return 2
        details = asdict(error.verification) if isinstance(error, NotVerified) else {}
        verdict = {"passed": False, "reason": str(error), **details}
    Path(flags.verdict_file).write_text(json.dumps(verdict), encoding="ascii")
    return 0

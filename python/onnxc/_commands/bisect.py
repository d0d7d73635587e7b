"""The Python half of `onnxc opt --verify`, which passes its flags and `optimizer_command`.

The models to compare are made by that command, so they are the ones that it would write.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from .._errors import Error
from .._running.baseline import Baseline
from .._running.blame import Optimized, verify_or_blame
from .._running.compare import Tolerance
from .._running.opening import open_runnable
from .._running.runnable import Settings
from .._running.sizes import Sizes
from .._running.text import summary
from ._flags import Flags


def main(flags: Flags) -> int:
    source = flags.operands[0]
    tolerance = Tolerance(flags.exact, flags.rtol, flags.atol)

    with tempfile.TemporaryDirectory(prefix="onnxc-") as scratch, open_runnable(source, "the original") as original:

        def optimize(limit: int | None) -> Optimized:
            limit = flags.max_rewrites if limit is None else limit
            path, stop = Path(scratch, "optimized.onnx"), [] if limit is None else [f"--max-rewrites={limit}"]
            command = [*flags.optimizer_command, "--json", f"--output={path}", *stop, "--", source]
            done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
            if done.returncode:
                raise Error(f"the optimizer failed: {done.stderr.strip()}")
            report = json.loads(done.stdout)
            return Optimized(path, report["rewrites"], report.get("last_rule", ""), report.get("last_node", ""))

        original.outputs = [name for name in original.outputs if name not in flags.drop_outputs]
        sizes = Sizes(flags.input | flags.verify_input, flags.dim)
        baseline = Baseline(original, Settings())
        baseline.gather(flags.data or None, sizes, 0, empty=not flags.assume_nonempty)
        layouts = dict(text.rsplit(":", 1) for text in flags.layout)
        print(f"verified: {summary(verify_or_blame(baseline, optimize, tolerance, layouts)[1])}")
    return 0

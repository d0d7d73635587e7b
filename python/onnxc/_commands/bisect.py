"""The Python half of `onnxc opt --verify`, which passes its own path, its input and its flags.

The models to compare are made by that same program with those same flags, so they are the ones that it would write.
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
from ._flags import add_comparison_flags, add_generation_flags, comma_list, named_shape, new_parser

_NOT_FOR_THE_OPTIMIZER = ("--data", "--rtol", "--atol", "--max-rewrites", "--verify-input")


def main(words: list[str]) -> int:
    program, source, *given = words or ["", "", "--help"]
    parser = new_parser("opt --verify", __doc__)
    add_generation_flags(parser)
    add_comparison_flags(parser)
    parser.add_argument("--layout", action="append", default=[])
    parser.add_argument("--max-rewrites", type=int)
    parser.add_argument("--verify-input", type=named_shape, action="append", default=[])
    parser.add_argument("--drop-outputs", type=comma_list, action="extend", default=[])
    flags, _ = parser.parse_known_args(given)
    passed_on = [word for word in given if word.partition("=")[0] not in _NOT_FOR_THE_OPTIMIZER]
    tolerance = Tolerance(flags.exact, flags.rtol, flags.atol)

    with tempfile.TemporaryDirectory(prefix="onnxc-") as scratch, open_runnable(source, "the original") as original:

        def optimize(limit: int | None) -> Optimized:
            limit = flags.max_rewrites if limit is None else limit
            path, stop = Path(scratch, "optimized.onnx"), [] if limit is None else [f"--max-rewrites={limit}"]
            command = [program, "opt", "--json", f"--output={path}", *passed_on, *stop, "--", source]
            done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
            if done.returncode:
                raise Error(f"the optimizer failed: {done.stderr.strip()}")
            report = json.loads(done.stdout)
            return Optimized(path, report["rewrites"], report.get("last_rule", ""), report.get("last_node", ""))

        original.outputs = [name for name in original.outputs if name not in flags.drop_outputs]
        sizes = Sizes(dict(flags.input + flags.verify_input), dict(flags.dim))
        baseline = Baseline(original, Settings())
        baseline.gather(flags.data, sizes, 0, empty=not flags.assume_nonempty)
        layouts = dict(text.rsplit(":", 1) for text in flags.layout)
        print(f"verified: {summary(verify_or_blame(baseline, optimize, tolerance, layouts)[1])}")
    return 0

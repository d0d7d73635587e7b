"""Every right-hand side of a tuple assignment is evaluated before any name is rebound."""

import numpy as np

from onnxc.script import INT64, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(low: INT64, high: INT64, steps: INT64) -> (INT64, INT64):
    for _ in range(steps):
        low, high = high, low + high
    low, high = high, low
    return low, high


TRIALS = [
    ((np.array(0), np.array(1), np.array(steps)), (np.int64(first), np.int64(second)))
    for steps, first, second in [(0, 1, 0), (1, 1, 1), (10, 89, 55)]
]

"""Assignments in a branch reach a later loop bound and survive no trips; the index outlives the loop."""

import numpy as np

from onnxc.script import FLOAT, INT64, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(x: FLOAT, n: INT64) -> (FLOAT, INT64):
    trips = n
    latest = x
    i = n * 0 - 1
    if x < 0:
        trips = n - 2
        latest = x * 10
        x = -x
    for i in range(trips):
        x = x + 1
        latest = x
    return latest, i


TRIALS = [
    ((np.array(x, np.float32), np.array(n)), (np.float32(latest), np.int64(i)))
    for x, n, latest, i in [(-1, 5, 4, 2), (-1, 2, -10, -1), (1, 3, 4, 2), (1, 0, 1, -1)]
]

"""and, or, not, chained comparisons and conditional expressions skip what Python would skip."""

import numpy as np

from onnxc.script import INT64, script
from onnxc.script import opset18 as op


@script()
def main(x: INT64["K"], at: INT64) -> (INT64, INT64):
    size = op.Size(x)
    entry = x[at] if 0 <= at < size else -size
    end = op.Constant(value_int=0)
    while end < size and (x[end] > 0 or not x[end] != -1):
        end = end + 1
    return entry, end


TRIALS = [
    ((np.array(x, np.int64), np.array(at)), (np.int64(entry), np.int64(end)))
    for x, at, entry, end in [
        ([5, -1, 7], 2, 7, 3),
        ([5, -2, 7], 3, -3, 1),
        ([0, 1], -9, -2, 0),
        ([], 0, 0, 0),
    ]
]

"""Early returns of two values from nested ifs; code after a guard must not run."""

import numpy as np

from onnxc.script import BOOL, FLOAT, INT64, script
from onnxc.script import opset18 as op


@script()
def main(table: FLOAT["K"], index: INT64) -> (FLOAT, BOOL):
    size = op.Size(table)
    if index >= size:
        return op.Constant(value_float=0.0), op.Constant(value=np.array(False))
    if index < 0:
        if size == 0:
            return op.Constant(value_float=-1.0), op.Constant(value=np.array(False))
        index = size - 1
    entry = table[index]
    return entry, entry > 0


T = np.float32([2, -3, 5])
TRIALS = [
    ((table, np.array(index)), (np.float32(entry), np.bool_(good)))
    for table, index, entry, good in [
        (T, 9, 0, False),
        (T[:0], -1, -1, False),
        (T, -8, 5, True),
        (T, 1, -3, False),
    ]
]

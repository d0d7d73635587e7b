"""range takes a start, a stop and a step whose sign is known only at run time."""

import numpy as np

from onnxc.script import INT64, script
from onnxc.script import opset18 as op


@script()
def main(start: INT64, stop: INT64, step: INT64) -> INT64:
    digest = op.Constant(value_int=1)
    for i in range(start, stop, step):
        digest = digest * 3 + i
    return digest


def reference(*bounds):
    digest = 1
    for i in range(*bounds):
        digest = digest * 3 + i
    return np.int64(digest)


TRIALS = [
    (tuple(np.array(b) for b in bounds), (reference(*bounds),))
    for bounds in [(2, 9, 3), (2, 8, 3), (5, -4, -2), (4, 4, 1), (7, 1, 2), (1, 2, -5)]
]

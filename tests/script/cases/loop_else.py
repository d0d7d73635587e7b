"""The else clause of a loop runs unless the loop was left by break, also after no trips."""

import numpy as np

from onnxc.script import INT64, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(x: INT64, tries: INT64) -> INT64:
    for _ in range(tries):
        x = x + 3
        hit = x % 5 == 0
        if hit:
            break
    else:
        x = -x
    return x


TRIALS = [
    ((np.array(1), np.array(tries)), (np.int64(result),)) for tries, result in [(9, 10), (3, 10), (2, -7), (0, -1)]
]

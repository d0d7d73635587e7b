"""A while loop that also has a break still stops when its own condition turns false."""

import numpy as np

from onnxc.script import FLOAT, INT64, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(x: FLOAT, rounds: INT64) -> FLOAT:
    more = rounds > 0
    while more:
        x = x * 2
        rounds = rounds - 1
        more = rounds > 0
        overflow = x > 100
        if overflow:
            break
    return x


TRIALS = [
    ((np.array(1, np.float32), np.array(rounds)), (np.float32(result),))
    for rounds, result in [(0, 1), (20, 128), (3, 8)]
]

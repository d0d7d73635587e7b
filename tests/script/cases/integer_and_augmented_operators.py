"""Floor division, bitwise operators and augmented assignment, which leaves the caller's array alone."""

import numpy as np

from onnxc.script import BOOL, INT64, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(a: INT64[4], b: INT64[4]) -> (INT64[4], INT64[4], BOOL[4], INT64[4]):
    floor = a // b
    bits = (a & 6) | (~b ^ 1)
    differ = ~(a > 0) ^ (b > 0)
    a += 10
    a *= b
    a //= 4
    return floor, bits, differ, a


A = np.array([7, -7, 7, -8])
B = np.array([2, 2, -2, -2])
TRIALS = [((A, B), (A // B, (A & 6) | (~B ^ 1), ~(A > 0) ^ (B > 0), (A + 10) * B // 4))]

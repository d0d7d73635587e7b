"""Index -1 beside a slice, two run-time scalars, an ellipsis, a new axis and a run-time step."""

import numpy as np

from onnxc.script import FLOAT, INT64, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(t: FLOAT[2, 3, 4], i: INT64) -> (FLOAT[2, 4], FLOAT[4], FLOAT[2, 3], FLOAT[2, 1, 3, 4], FLOAT[2, None, 4]):
    return t[-1, 1:], t[i, i], t[..., i], t[:, None], t[:, :: 2 * i]


T = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
TRIALS = [((T, np.array(i)), (T[-1, 1:], T[i, i], T[..., i], T[:, None], T[:, :: 2 * i])) for i in (1, -1)]

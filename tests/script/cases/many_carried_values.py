"""Seven carried values of one type keep their identities, whatever order Python gives to a set of names."""

import numpy as np

from onnxc.script import INT64, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(x: INT64, n: INT64) -> (INT64, INT64, INT64, INT64, INT64, INT64, INT64):
    ant = x
    bee = x
    cat = x
    doe = x
    elk = x
    fox = x
    gnu = x
    for _ in range(n):
        ant = ant + 1
        bee = bee + 2
        cat = cat + 3
        doe = doe + 4
        elk = elk + 5
        fox = fox + 6
        gnu = gnu + 7
    return ant, bee, cat, doe, elk, fox, gnu


TRIALS = [((np.array(100), np.array(n)), tuple(100 + n * np.arange(1, 8))) for n in (0, 3)]

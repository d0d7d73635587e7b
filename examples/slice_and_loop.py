"""Writes a model whose Transpose is read by a Slice and, from outside, by a Loop's body: slice_and_loop.py OUT"""

import sys

from onnxc.builder import FLOAT, Builder

model = Builder(opset=17)
op = model.op
x = model.input("x", FLOAT[2, 2, 2])
state = model.input("state", FLOAT[1])

t = op.Transpose(x, perm=[1, 0, 2])
model.output("plane", op.Squeeze(op.Slice(t, [0], [1]), [0]))

(looped,) = op.Loop([1], [True], state, body=lambda i, keep_going, carried: (keep_going, t + carried))
model.output("looped", looped, FLOAT[2, 2, 2])  # The loop changes the rank of its state, so this is stated.

model.build().save(sys.argv[1])

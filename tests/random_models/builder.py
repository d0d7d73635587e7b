"""Writes ONNX nodes for any opset while tracking each value's element type and shape."""

import itertools
import math
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper

F16, F32, F64, I8, U8, I32, I64, BOOL = map(np.dtype, ("f2", "f4", "f8", "i1", "u1", "i4", "i8", "?"))
SYMBOLS = ("A", "B", "C")
INT_MAX = 2**63 - 1

# Sums and products of these are exact, so that most differences are faults and not rounding.
_NUMBERS = {
    "f": (-2, -1.5, -1, -0.75, -0.5, -0.25, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3),
    "i": (-3, -2, -1, 1, 2, 3, 5),
    "u": (1, 2, 3, 5, 200),
    "b": (False, True),
}

# Attributes that became inputs: the opset where they did, and their order. `op` takes them as attributes.
REDUCTIONS = [
    f"Reduce{name}"
    for name in (
        "Sum",
        "Mean",
        "Max",
        "Min",
        "Prod",
        "L1",
        "L2",
        "SumSquare",
        "LogSumExp",
    )
]
_BECAME_INPUTS = dict.fromkeys(REDUCTIONS, (18, ("axes",))) | {
    "Clip": (11, ("min", "max")),
    "Dropout": (12, ("ratio",)),
    "Pad": (11, ("pads", "value", "axes")),
    "ReduceSum": (13, ("axes",)),
    "Slice": (10, ("starts", "ends", "axes", "steps")),
    "Split": (13, ("split",)),
    "Squeeze": (13, ("axes",)),
    "TopK": (10, ("k",)),
    "Unsqueeze": (13, ("axes",)),
}
_OF_THE_DATA_TYPE = {"min", "max", "value", "ratio"}


class Value(NamedTuple):
    """Each dimension of `shape` is a number, one of SYMBOLS, or None where it is not tracked."""

    name: str
    dtype: np.dtype
    shape: tuple

    @property
    def rank(self):
        return len(self.shape)

    def static_axes(self):
        return [axis for axis, dim in enumerate(self.shape) if isinstance(dim, int)]

    def resized(self, axis, dim):
        return (*self.shape[:axis], dim, *self.shape[axis + 1 :])

    def declared(self):
        return helper.make_tensor_value_info(self.name, code(self.dtype), self.shape)


def code(dtype):
    return _CODES.get(dtype) or helper.np_dtype_to_tensor_dtype(dtype)


_CODES = {dtype: helper.np_dtype_to_tensor_dtype(dtype) for dtype in (F16, F32, F64, I8, U8, I32, I64, BOOL)}


def tensor(array, name=""):
    return onnx.TensorProto(
        name=name,
        data_type=code(array.dtype),
        dims=array.shape,
        raw_data=array.tobytes(),
    )


def draw(rng, dtype, shape):
    return np.array(rng.choices(_NUMBERS[dtype.kind], k=math.prod(shape)), dtype).reshape(shape)


def product(dims):
    if all(isinstance(dim, int) for dim in dims):
        return math.prod(dims)
    others = [dim for dim in dims if dim != 1]
    return others[0] if len(others) == 1 else None


def broadcast(*shapes):
    def join(dims):
        sizes = [dim for dim in dict.fromkeys(dims) if dim != 1] or [1]
        return sizes[0] if len(sizes) == 1 else next((dim for dim in sizes if isinstance(dim, int)), None)

    return tuple(map(join, itertools.zip_longest(*map(reversed, shapes), fillvalue=1)))[::-1]


class Builder:
    def __init__(self, rng, opset, *, transposes=False):
        self.rng, self.opset, self.transposes = rng, opset, transposes
        self.model = onnx.ModelProto(opset_import=[helper.make_opsetid("", opset)])
        self.model.ir_version = max(4, helper.find_min_ir_version_for(self.model.opset_import))
        self.model.graph.name = "g"
        self.graph = self.model.graph
        self.depth = 0
        self.in_scope = []
        self._numbers = itertools.count()

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *options):
        return self.rng.choice(options)

    def name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def axis(self, axis, rank):
        """Either spelling of an axis; most operators allow the negative one from opset 11."""
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def axes(self, axes, rank):
        return [self.axis(axis, rank) for axis in axes]

    def some(self, items, least=1):
        items = list(items)
        return self.rng.sample(items, self.rng.randint(min(least, len(items)), len(items)))

    def input(self, dtype, shape, stem="x"):
        value = Value(self.name(stem), dtype, tuple(shape))
        self.model.graph.input.append(value.declared())
        return value

    def output(self, *values):
        """Make values outputs of the model. Inside a body they are left dead."""
        if not self.depth:
            known = {output.name for output in self.graph.output}
            self.graph.output.extend(onnx.ValueInfoProto(name=v.name) for v in values if v.name not in known)

    def const(self, data, dtype=I64):
        array = np.asarray(data).astype(dtype)
        if self.opset >= 9 and self.chance(0.2):
            return self.op("Constant", value=tensor(array), dtype=dtype, shape=array.shape)
        value = Value(self.name("c"), dtype, array.shape)
        self.pick(self.graph, self.model.graph).initializer.append(tensor(array, value.name))
        return value

    def weights(self, dtype, shape):
        return self.const(draw(self.rng, dtype, shape), dtype)

    def op(self, op_type, *inputs, shape=None, dtype=None, **attributes):
        """Add a node with one result, like the first input unless told otherwise. None omits an attribute or input."""
        like = (
            inputs[0].dtype if dtype is None else dtype,
            inputs[0].shape if shape is None else tuple(shape),
        )
        return self.multi(op_type, inputs, [like], **attributes)[0]

    def multi(self, op_type, inputs, results, **attributes):
        inputs = [*inputs, *self._as_inputs(op_type, inputs, attributes)]
        while inputs and inputs[-1] is None:
            inputs.pop()
        values = [Value(self.name("v"), dtype, shape) for dtype, shape in results]
        node = self.graph.node.add(op_type=op_type, output=[value.name for value in values])
        node.input.extend(value.name if value else "" for value in inputs)
        node.attribute.extend(helper.make_attribute(key, v) for key, v in attributes.items() if v is not None)
        return values

    def _as_inputs(self, op_type, inputs, attributes):
        since, keys = _BECAME_INPUTS.get(op_type, (0, ()))
        if self.opset < since or len(inputs) > 1:
            return []
        given = [
            (
                attributes.pop(key, None),
                inputs[0].dtype if key in _OF_THE_DATA_TYPE else I64,
            )
            for key in keys
        ]
        return [None if data is None else self.const(data, dtype) for data, dtype in given]

    def binary(self, op_type, left, right, dtype=None):
        """An elementwise node. Numbers become constants, and operands that commute come in either order."""
        if not isinstance(left, Value):
            left = self.const(left, right.dtype)
        if not isinstance(right, Value):
            right = self.const(right, left.dtype)
        if op_type in (
            "Add",
            "Mul",
            "Max",
            "Min",
            "And",
            "Or",
            "Equal",
        ) and self.chance(0.35):
            left, right = right, left
        return self.op(op_type, left, right, shape=broadcast(left.shape, right.shape), dtype=dtype)

    def add(self, left, right):
        return self.binary("Add", left, right)

    def sub(self, left, right):
        return self.binary("Sub", left, right)

    def mul(self, left, right):
        return self.binary("Mul", left, right)

    def div(self, left, right):
        return self.binary("Div", left, right)

    def cast(self, x, dtype):
        return self.op("Cast", x, to=code(dtype), dtype=dtype)

    def transpose(self, x, perm):
        implicit = list(perm) == list(range(x.rank))[::-1] and self.chance(0.5)
        shape = [x.shape[axis] for axis in perm]
        return self.op("Transpose", x, perm=None if implicit else list(perm), shape=shape) if x.rank else x

    def reduce(self, op_type, x, axes, keepdims=1):
        shape = [1 if axis in axes else dim for axis, dim in enumerate(x.shape) if keepdims or axis not in axes]
        spelled = None if len(axes) == x.rank and self.chance(0.5) else self.axes(axes, x.rank) or None
        return self.op(
            op_type,
            x,
            axes=spelled,
            keepdims=self.pick(1, None) if keepdims else 0,
            shape=shape,
        )

    def like(self, x, shape=None):
        """Another value known only at run time, of x's type and of the given shape or x's."""
        shape = x.shape if shape is None else tuple(shape)
        if None in shape:
            return self.op("Abs", x) if shape == x.shape else self.like(x, [dim or 1 for dim in shape])
        known = [value for value in self.in_scope if (value.dtype, value.shape) == (x.dtype, shape)]
        if known and self.chance(0.4):
            return self.rng.choice(known)
        if self.transposes and len(shape) > 1 and self.chance(0.6):
            perm = self.permutation(len(shape))
            return self.transpose(self.input(x.dtype, [shape[axis] for axis in inverse(perm)]), perm)
        return self.input(x.dtype, shape)

    def permutation(self, rank):
        """Mostly the two between channels first and channels last, so that Transposes often meet their inverse."""
        if rank > 2 and self.chance(0.6):
            return self.pick([0, *range(2, rank), 1], [0, rank - 1, *range(1, rank - 1)])
        return [1, 0] if rank == 2 and self.chance(0.8) else self.rng.sample(range(rank), rank)

    def body(self, parameters, build, *, typed=False):
        """A subgraph whose results are `build(*parameters)`, and those results."""
        with self._inside(onnx.GraphProto(name=self.name("body"))) as graph:
            values = [Value(self.name("p"), dtype, shape) for dtype, shape in parameters]
            graph.input.extend(value.declared() for value in values)
            results = []
            for result in build(*values):
                own = result not in results and any(result.name in node.output for node in graph.node)
                results.append(result if own else self.op("Identity", result))
            typed = typed or self.chance(0.5)
            graph.output.extend(r.declared() if typed else onnx.ValueInfoProto(name=r.name) for r in results)
        return graph, results

    @contextmanager
    def _inside(self, graph):
        outer, visible = self.graph, len(self.in_scope)
        self.graph, self.depth = graph, self.depth + 1
        yield graph
        self.graph, self.depth = outer, self.depth - 1
        del self.in_scope[visible:]


def inverse(perm):
    return sorted(range(len(perm)), key=perm.__getitem__)

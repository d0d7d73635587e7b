"""Matrix products with reshapes and scalar factors around them."""

from ..builder import product
from ..catalog import pattern
from .elementwise import unary
from .reshaping import regrouping, reshape
from .shapes import dimension, vector


@pattern(floats=True, since=10, ranks=(4,), static=(1, -1), weight=2)
def product_over_flattened_batches(b, x):
    batch, heads, rows, inner = x.shape
    if None in x.shape or 0 in x.shape:
        return x
    other = b.input(x.dtype, b.pick(*[[batch, heads, inner, 2]] * 4, [heads, batch, inner, 2]))
    length = rows if isinstance(rows, int) else dimension(b, x, 2)
    left = b.op("Reshape", x, vector(b, [-1, length, inner]), shape=(product([batch, heads]), rows, inner))
    result = b.op("MatMul", left, reshape(b, other, [-1, inner, 2], (None, inner, 2)), shape=left.resized(2, 2))
    result = unary(b, result) if b.chance(0.2) else result
    return b.op("Reshape", result, vector(b, [dimension(b, x, 0), heads, length, 2]), shape=x.resized(3, 2))


@pattern(floats=True, since=10, ranks=(3, 4), static=(-1,), weight=2)
def product_over_flattened_rows(b, x):
    width = x.shape[-1]
    rows = reshape(b, x, [-1, width], (None, width))
    if b.chance(0.5):
        result = b.op("MatMul", rows, b.weights(x.dtype, [width, 3]))
    else:
        flipped, bias = b.pick(0, 1), b.weights(x.dtype, b.pick([3], [1, 3]))
        weights = b.weights(x.dtype, [3, width] if flipped else [width, 3])
        result = b.op(
            "Gemm", rows, weights, bias, transB=flipped, alpha=b.pick(None, None, 0.5), beta=b.pick(None, None, 2.0)
        )
    order = b.rng.sample(range(x.rank - 1), x.rank - 1) if b.chance(0.15) else range(x.rank - 1)
    target = vector(b, [*(dimension(b, x, axis) for axis in order), 3])
    return b.op("Reshape", result, target, shape=(*(x.shape[axis] for axis in order), 3))


def _scaled(b, x):
    return b.binary(b.pick("Mul", "Mul", "Div"), x, b.pick(0.5, 2, -1.5, [0.75]))


@pattern(floats=True, ranks=(2, 3), static=(-1,), weight=3)
def scale_far_from_its_weights(b, x):
    def projected():
        result = b.op("MatMul", x, b.weights(x.dtype, [x.shape[-1], 4]), shape=x.resized(x.rank - 1, 4))
        return b.add(result, b.weights(x.dtype, [4])) if b.chance(0.6) else result

    result = projected()
    if b.chance(0.5):
        other = b.transpose(projected(), [*range(x.rank - 2), x.rank - 1, x.rank - 2])
        operands = (_scaled(b, operand) if b.chance(0.5) else operand for operand in (result, other))
        result = b.op("MatMul", *operands, shape=x.resized(x.rank - 1, x.shape[-2]))
    for _ in range(b.pick(0, 1, 2)):
        moves = (regrouping, lambda b, v: b.transpose(v, b.permutation(v.rank)), lambda b, v: b.op("Relu", v))
        result = b.rng.choice(moves)(b, result) if result.rank else result
    return _scaled(b, result)

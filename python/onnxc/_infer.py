"""Type and shape inference."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from . import _native
from ._model import Model, ModelLike, input_sizes, to_native, transform


@transform
def infer(
    model: ModelLike,
    *,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    assume_nonempty: bool = False,
    assume_names: bool = False,
    check: bool = True,
) -> Model:
    """Return `model` with the type and shape of every value declared, as numbers or formulas such as "past + seq".

    Args:
        input_shapes: shapes to fix, by input name.
        dims: sizes to fix, by dimension name.
        assume_nonempty: promise that no dimension of an input is 0.
        assume_names: promise that dimensions of inputs with one name have one size.
        check: refuse a broken model.
    """
    return Model(_native.infer(to_native(model), input_sizes(input_shapes, dims), assume_nonempty, assume_names, check))

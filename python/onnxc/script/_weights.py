"""A model as the source of a script, and the side file that holds its weights."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from .. import _native
from ._tensor import Tensor

if TYPE_CHECKING:
    from .._model import FilePath, ModelLike


class Weight(Tensor):
    """A stored tensor. As the default of an input, it becomes that input's initializer."""


def load_weights(path: FilePath) -> dict[str, Tensor]:
    """The initializers of a model file, by name. They stay on disk until they are needed.

    A relative path starts at the calling script's folder, where a file that has moved with the script is found too.
    """
    folder = os.path.dirname(sys._getframe(1).f_code.co_filename)
    places = [os.path.join(folder, path), os.path.join(folder, os.path.basename(path))]
    model = _native.load(next(filter(os.path.exists, places), places[0]))
    return {name: Weight(tensor) for name, tensor in _native.script_weights(model).items()}


def to_source(model: ModelLike, weights_file: FilePath) -> str:
    """A script whose `main` compiles to an equivalent model. If there are weights, they are saved to `weights_file`."""
    from .._model import to_native

    return _native.to_script(to_native(model), weights_file, os.path.abspath(weights_file))

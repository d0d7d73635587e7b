"""Ready-made steps for what comes before and after a model.

Each works on the first current value unless it says otherwise, and keeps the others. Between the image steps, an image
is float[batch,channels,height,width]. Boxes are [batch,boxes,4], and their scores [batch,boxes,classes].
"""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from .._errors import UsageError
from .._native import ready_steps as native
from ._flow import Step

Interpolation: TypeAlias = Literal["linear", "nearest", "cubic"]


def _numbers(given: float | Iterable[float]) -> list[float]:
    return [float(number) for number in given] if isinstance(given, Iterable) else [float(given)]


def image_input(name: str = "image", *, channels: int = 3, batched: bool = False) -> Step:
    """Add the input uint8[height,width,channels], of any size, and add the image to the current values."""
    return Step._wrap(native.image_input(name, channels, batched))


def resize_image(
    height: int = 0,
    width: int = 0,
    *,
    shorter_side: int = 0,
    longer_side: int = 0,
    enlarge: bool = True,
    multiple_of: int = 1,
    rounding: Literal["nearest", "down", "up"] = "nearest",
    interpolation: Interpolation = "linear",
    antialias: bool = False,
) -> Step:
    """Resize the image. Unless both `height` and `width` are given, it keeps its aspect ratio.

    Args:
        enlarge: if false, an image that is smaller than asked keeps its size.
        multiple_of: each side becomes a positive multiple of this.
        rounding: of a side that is not such a multiple.
        antialias: filter when shrinking, as Pillow does and OpenCV does not. It needs opset 18.
    """
    if rounding not in ("nearest", "down", "up"):
        raise UsageError(f"the rounding is 'nearest', 'down' or 'up', not {rounding!r}")
    size = native.ImageSize(height, width, shorter_side, longer_side, enlarge, multiple_of, native.Rounding[rounding])
    return Step._wrap(native.resize_image(size, native.Resampling(interpolation, antialias)))


def letterbox(
    height: int,
    width: int,
    *,
    fill: float = 114,
    centered: bool = True,
    interpolation: Interpolation = "linear",
    antialias: bool = False,
) -> Step:
    """Resize the image to fit that size without distortion, and fill the rest. If not `centered`, it is top left."""
    box = native.Letterbox(height, width, centered)
    return Step._wrap(native.letterbox(box, fill, native.Resampling(interpolation, antialias)))


def center_crop(height: int, width: int) -> Step:
    """Keep the middle of the image, which must be at least that large."""
    return Step._wrap(native.center_crop(height, width))


def pad_to_multiple(multiple: int, *, fill: float = 0) -> Step:
    """Pad the image at the bottom and on the right."""
    return Step._wrap(native.pad_to_multiple(multiple, fill))


def swap_channels() -> Step:
    """From RGB to BGR, or back."""
    return Step._wrap(native.swap_channels())


def normalize(mean: float | Iterable[float] = 0, std: float | Iterable[float] = 1, *, scale: float = 1 / 255) -> Step:
    """Compute (image * scale - mean) / std, with one number for each channel or one for all."""
    return Step._wrap(native.normalize(_numbers(mean), _numbers(std), scale))


def channels_last() -> Step:
    """Give the image the axes [batch,height,width,channels]."""
    return Step._wrap(native.channels_last())


def mean_pool(mask: str = "attention_mask") -> Step:
    """Average [batch,tokens,features] over the tokens where the input `mask` is not 0, or give zeros if none is."""
    return Step._wrap(native.mean_pool(mask))


def l2_normalize() -> Step:
    """Scale the last axis to a length of 1. Zeros stay zeros."""
    return Step._wrap(native.l2_normalize())


def probabilities() -> Step:
    """Apply softmax along the last axis, in any opset."""
    return Step._wrap(native.probabilities())


def top_classes(count: int = 1, labels: Iterable[str] = ()) -> Step:
    """Give the best `count` classes along the last axis, as numbers or as `labels`, and their scores."""
    return Step._wrap(native.top_classes(count, list(labels)))


def threshold(limit: float) -> Step:
    """Give true where the value is above `limit`."""
    return Step._wrap(native.threshold(limit))


def split_predictions(*, transposed: bool = False, objectness: bool = False) -> Step:
    """Give boxes and scores from rows of 4 coordinates, an `objectness` if there is one, and a score for each class.

    The rows are the last axis, or if `transposed` the one before it.
    """
    return Step._wrap(native.split_predictions(transposed, objectness))


def decode_boxes(anchors: Iterable[Sequence[float]] = (), *, variances: tuple[float, float] = (0.1, 0.2)) -> Step:
    """Turn (center x, center y, width, height) into (left, top, right, bottom).

    With `anchors`, a row of four such numbers for each box, the boxes are offsets as in SSD, scaled by the
    `variances` of the centers and of the sizes.
    """
    return Step._wrap(native.decode_boxes([number for row in anchors for number in _numbers(row)], *variances))


def suppress_boxes(
    *, max_overlap: float = 0.45, min_score: float = 0.25, max_boxes: int = 300, labels: Iterable[str] = ()
) -> Step:
    """Non-maximum suppression: from one image's corners and scores, give boxes, scores and classes, the best first.

    A box goes if its intersection over union with a better one of the same class is above `max_overlap`.
    """
    return Step._wrap(native.suppress_boxes(native.Suppression(max_overlap, min_score, max_boxes), list(labels)))


def restore_boxes(
    height: int, width: int, *, image: str = "image", centered: bool = True, stretched: bool = False
) -> Step:
    """Take corners in a letterbox of that size back to the pixels of the input `image`, and clip them to it.

    If `stretched`, the image was resized to that size instead.
    """
    return Step._wrap(native.restore_boxes(native.Letterbox(height, width, centered), image, stretched))


def ctc_decode(labels: Iterable[str], *, blank: int = 0) -> Step:
    """Greedy CTC decoding of [batch,steps,classes]; `labels` has one entry for each class but the `blank`.

    Gives string[batch,steps]: the label of each step's best class, or "" for the blank and for a repeat.
    """
    return Step._wrap(native.ctc_decode(list(labels), blank))


def join_text() -> Step:
    """Join string[batch,steps] into string[batch]. It needs opset 20, the first in which strings can be joined."""
    return Step._wrap(native.join_text())

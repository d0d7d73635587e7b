"""Generates pictures in which a detector finds something. In noise it finds nothing, and so does a broken copy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def picture(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
    """From 0 to 1: coloured boxes and lines of strokes like text. The channels may come before or after the sides."""
    if 0 in shape:
        return np.zeros(shape)
    is_channels_last = shape[-1] <= 4 < shape[-3]
    *outer, channels, height, width = (*shape[:-3], shape[-1], *shape[-3:-1]) if is_channels_last else shape
    pictures = np.stack([_one(rng, channels, height, width) for _ in range(int(np.prod(outer)))])
    pictures = pictures.reshape(*outer, channels, height, width)
    return np.ascontiguousarray(np.moveaxis(pictures, -3, -1)) if is_channels_last else pictures


def _one(rng: np.random.Generator, channels: int, height: int, width: int) -> NDArray[Any]:
    canvas = np.ones((channels, height, width)) * rng.uniform(0.8, 0.95, (channels, 1, 1))
    for _ in range(3):
        top, left = int(rng.integers(height)), int(rng.integers(width))
        canvas[:, top : top + height // 3 + 1, left : left + width // 3 + 1] = rng.uniform(0.3, 1, (channels, 1, 1))
    for top in range(int(rng.integers(1 + height // 6)), height, 36):
        for left in range(int(rng.integers(1 + width // 4)), width - int(rng.integers(1 + width // 4)), 12):
            # A letter of 7 by 5 dots, each of 2 by 2 pixels, with some of three bars and three stems.
            dots = np.zeros((7, 5), bool)
            dots[::3] |= (rng.random(3) < 0.5)[:, None]
            dots[:, ::2] |= rng.random(3) < 0.4
            area = canvas[:, top : top + 14, left : left + 10]
            area[:, dots.repeat(2, 0).repeat(2, 1)[: area.shape[1], : area.shape[2]]] = 0.05
    # Without grain, flat areas would tie in every maximum, and rounding would pick the winner.
    return np.asarray(canvas * 0.95 + rng.uniform(0, 0.05, canvas.shape))

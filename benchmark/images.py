"""Checks a user's arrays of images, and states the limits on them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmark.errors import UsageError

SMALLEST_SIDE, LARGEST_SIDE = 8, 128
MAX_IMAGES = 50_000
MAX_PIXEL_VALUES = 2**29  # 2 GiB as float32, which holds 10,000 colour images of the largest size


def check_limits(count: int, channels: int, height: int, width: int) -> None:
    if not SMALLEST_SIDE <= min(height, width) <= max(height, width) <= LARGEST_SIDE:
        raise UsageError(
            f"the images are {width} x {height} pixels, but each side must be {SMALLEST_SIDE} to {LARGEST_SIDE}. "
            "Resize them; `latentbench optimize` does that for image files with --size."
        )
    if count > (most := min(MAX_IMAGES, MAX_PIXEL_VALUES // math.prod((channels, height, width)))):
        raise UsageError(f"there are {count} images, but the limit at this size is {most}. Use a sample of them.")


def as_images(images: Any, what: str) -> Tensor:
    """A float32 copy `(N, C, H, W)` on the CPU of images (N, C, H, W), (N, H, W, C) or (N, H, W)."""
    try:
        array = as_array(images)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{what} must be one array or tensor of images of equal size ({error})") from error
    given = array.shape
    if array.ndim == 3:
        array = array[:, None]
    elif array.ndim == 4 and array.shape[3] in (1, 3):  # no side is that short, so these are channels
        array = array.transpose(0, 3, 1, 2)
    if array.ndim != 4 or array.shape[1] not in (1, 3):
        raise UsageError(f"{what} must have shape (N, C, H, W) with 1 or 3 channels, or (N, H, W), not {given}.")
    check_limits(*array.shape)
    if array.dtype.kind not in "fb" and array.dtype.name not in ("uint8", "uint16"):
        raise UsageError(f"{what} must be floats in [0, 1], uint8 or uint16, not {array.dtype}.")
    pixels = array.astype(np.float32, order="C")
    if array.dtype.kind == "u":
        pixels /= np.iinfo(array.dtype).max
    if pixels.size and not 0 <= pixels.min() <= pixels.max() <= 1:
        found = "NaN" if np.isnan(pixels.min()) else f"values from {pixels.min():g} to {pixels.max():g}"
        raise UsageError(f"the pixels of {what} must lie in [0, 1], but there are {found}. Rescale them.")
    return torch.from_numpy(pixels)


def as_array(data: Any) -> np.ndarray:
    if isinstance(data, list | tuple):
        return np.array([as_array(item) for item in data])
    return data.numpy(force=True) if isinstance(data, Tensor) else np.asarray(data)

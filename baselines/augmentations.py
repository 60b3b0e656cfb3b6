"""The kinds of augmentation. A kind lists its transforms; each maps a batch (n, C, H, W) to one like it."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional

from baselines.settings import MethodSettings

Transform = Callable[[Tensor], Tensor]
Kind = Callable[[int, int], list[Transform]]  # (height, width) -> transforms


def shift(images: Tensor, down: int, right: int) -> Tensor:
    # A crop that overhangs the image is filled with zeros, and is far quicker than `affine`.
    return functional.crop_image(images, -down, -right, *images.shape[-2:])


def rotate(images: Tensor, degrees: float) -> Tensor:
    # With the batch as channels, torchvision works out one sampling grid rather than one for each image.
    planes = images.flatten(0, 1)
    return functional.rotate_image(planes, degrees, InterpolationMode.BILINEAR).clamp_(0, 1).view_as(images)


def blur(images: Tensor, sigma: float) -> Tensor:
    size = 2 * min(math.ceil(3 * sigma), min(images.shape[-2:]) - 1) + 1
    planes = images.flatten(0, 1)
    return functional.gaussian_blur_image(planes, [size, size], [sigma, sigma]).clamp_(0, 1).view_as(images)


def add_noise(images: Tensor, scale: float) -> Tensor:
    noise = np.random.default_rng(0).random(images.shape[1:], np.float32)
    return (images + scale * torch.from_numpy(noise).to(images.device)).clamp_(0, 1)


def translations(height: int, width: int) -> list[Transform]:
    """A 15 x 15 grid of whole-pixel shifts, up to a quarter of the side."""
    downs, rights = (np.unique(np.linspace(-(side // 4), side // 4, 15).round()) for side in (height, width))
    return [partial(shift, down=int(d), right=int(r)) for d in downs for r in rights if d or r]


def rotations(height: int, width: int) -> list[Transform]:
    """Rotations of 20 to 340 degrees, in steps of 20."""
    return [partial(rotate, degrees=degrees) for degrees in range(20, 360, 20)]


def blurs(height: int, width: int) -> list[Transform]:
    """Gaussian blurs of 0.25 to 2 pixels; with smoothing=noise, one noise image at 39 scales."""
    return [partial(blur, sigma=quarters / 4) for quarters in range(1, 9)]


def noises(height: int, width: int) -> list[Transform]:
    return [partial(add_noise, scale=twentieths / 20) for twentieths in range(1, 40)]


AUGMENTATIONS: dict[str, Kind] = {"translate": translations, "rotate": rotations, "smooth": blurs}


def kind_names(setting: str) -> list[str]:
    """The kinds that a value of the setting `augmentations` lists."""
    return [name.strip() for name in setting.split(",")]


def chosen_kinds(registry: Mapping[str, Kind], settings: MethodSettings) -> dict[str, Kind]:
    kinds = {name: registry[name] for name in kind_names(settings.augmentations)}
    if settings.smoothing == "noise" and "smooth" in kinds:
        kinds["smooth"] = noises
    return kinds

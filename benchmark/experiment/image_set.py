"""Reads the user's images: a folder, a zip, or a NumPy file."""

import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor

from benchmark.errors import UsageError
from benchmark.images import as_images, check_limits
from tasks.image_files import ImageFiles, open_image_files
from tasks.task import DataError


@dataclass(frozen=True)
class ImageSet:
    names: list[str]  # paths inside the source; in a NumPy file, row numbers from 0
    images: Tensor  # (N, C, H, W)
    resized: int = 0


def read_image_set(path: Path, size: tuple[int, int] | None) -> ImageSet:
    """`size` is (width, height); without it, image files take their commonest size."""
    if path.suffix.lower() in (".npy", ".npz"):
        if size:
            raise UsageError(f"--size applies to image files, not to {path.name}. Resize the array instead.")
        images = as_images(_read_array(path), f"the images in {path}")
        if not len(images):
            raise UsageError(f"{path} holds no images.")
        return ImageSet([str(row) for row in range(len(images))], images)
    try:
        with open_image_files(path) as files:
            return _read_files(files, size)
    except DataError as error:
        raise UsageError(str(error)) from error


def _read_array(path: Path) -> np.ndarray:
    try:
        # Mapped, so that an array past the limits is refused before it is read.
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            names = ["images"] if "images" in loaded.files else loaded.files
            if len(names) == 1:
                return loaded[names[0]]
    except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
        raise UsageError(f"cannot read {path} as a NumPy array of numbers ({error}).") from error
    raise UsageError(f"{path} holds the arrays {names}. Save only one, or call the right one 'images'.")


def _read_files(files: ImageFiles, size: tuple[int, int] | None) -> ImageSet:
    if not files.names:
        raise UsageError(f"{files.path} holds no image files.")
    check_limits(len(files.names), 1, *(size or (8, 8))[::-1])
    sizes = [files.size(name) for name in files.names]
    size = size or Counter(sizes).most_common(1)[0][0]
    check_limits(len(files.names), 1, size[1], size[0])
    fitted = []
    channels = 1
    for name in files.names:
        pixels = files.read(name, size)
        # Grey pictures are often saved as RGB or with a palette, so the pixels decide.
        if (pixels != pixels[..., :1]).any():
            channels = 3
            check_limits(len(files.names), channels, size[1], size[0])
        fitted.append(pixels)
    stack = np.stack([np.broadcast_to(pixels[..., :channels], (size[1], size[0], channels)) for pixels in fitted])
    return ImageSet(files.names, as_images(stack, "the images"), sum(each != size for each in sizes))

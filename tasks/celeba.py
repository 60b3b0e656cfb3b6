"""The CelebA pool, from the user's own copy."""

import inspect
from pathlib import Path, PurePosixPath

import numpy as np
import PIL
import torch
from torch import Tensor

from tasks.image_files import ImageFiles, open_image_files
from tasks.task import DataError, DataMissing, TaskContext

POOL_SIZE = 5000
HOW_TO_ADD = (
    "Give CelebA's folder or zip with --celeba PATH or LATENTBENCH_CELEBA. "
    "`latentbench download-celeba DIR` tries to fetch it."
)
MANUAL_ROUTE = (
    "To get it by hand, download img_align_celeba.zip in a browser from "
    "https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html and pass that file as --celeba."
)


def load_celeba(context: TaskContext) -> tuple[Tensor, str]:
    """The first 5,000 images by name, `(n, 3, size, size)` in [0, 1], and the name of their source."""
    if context.celeba is None:
        raise DataMissing(f"CelebA was not given. {HOW_TO_ADD}")
    try:
        with open_image_files(context.celeba) as files:
            names = _only_folder(files)[:POOL_SIZE]
            if len(names) <= context.initial:
                raise DataError(
                    f"{files.path} has {len(names)} images; initial={context.initial} needs one more than that."
                )
            code = [Path(inspect.getfile(part)).read_text("utf-8") for part in (ImageFiles, _prepare)]
            stamps = [(name, files.stamp(name)) for name in names]
            key = repr((files.path.resolve(), stamps, context.celeba_size, code, PIL.__version__))
            pixels = context.cached(key, lambda: _prepare(files, names, context.celeba_size))
    except DataError as error:
        raise DataError(f"CelebA: {error} {MANUAL_ROUTE}") from error
    return torch.from_numpy(pixels).float() / 255, context.celeba.resolve().name


def download_celeba(folder: Path) -> Path:
    """Fetch CelebA with torchvision, and return the path to give as `--celeba`."""
    from torchvision.datasets import CelebA

    try:
        CelebA(folder, download=True)
    except Exception as error:  # gdown, which torchvision calls, has exception classes of its own
        target = folder / "celeba" / "img_align_celeba.zip"
        raise DataError(f"torchvision could not download {target}: {error} {MANUAL_ROUTE}") from error
    return folder / "celeba" / "img_align_celeba"


def _only_folder(files: ImageFiles) -> list[str]:
    folders = sorted({str(PurePosixPath(name).parent) for name in files.names})
    if not folders:
        raise DataError(f"{files.path} holds no images.")
    if len(folders) > 1:
        raise DataError(f"{files.path} has images in several folders ({', '.join(folders[:5])}). Name one.")
    return files.names


def _prepare(files: ImageFiles, names: list[str], size: int) -> np.ndarray:
    """uint8 (n, 3, size, size): each image's central square, resized."""
    squares = ((files.read(name, (size, size)) * 255).round().astype(np.uint8) for name in names)
    return np.stack([np.broadcast_to(square.transpose(2, 0, 1), (3, size, size)) for square in squares]).copy()

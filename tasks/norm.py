"""What the Norm tasks share: the distance to a reference image that is kept out of the pool."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from tasks.task import DataError, Task

Poses = Callable[[Tensor], Tensor]


def upright(reference: Tensor) -> Tensor:
    return reference[None]


class Distance(nn.Module):
    """f(x) = min over poses r of ||x - r||, the L2 distance, not squared."""

    reference: Tensor
    poses: Tensor

    def __init__(self, reference: Tensor, poses: Poses) -> None:
        super().__init__()
        self.register_buffer("reference", reference.clone())
        # Kept out of the task's hash: interpolation differs in its last bits between machines.
        self.register_buffer("poses", poses(reference.double()).flatten(1).clone(), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        """(n, C, H, W) -> (n,)"""
        pixels = images.flatten(1).double()
        # cdist is quick but inexact near zero, so it only finds the nearest pose.
        nearest = torch.cdist(pixels, self.poses).argmin(1)
        return (pixels - self.poses[nearest]).norm(dim=1)


def norm_task(name: str, images: Tensor, row: int, source: str, poses: Poses = upright) -> Task:
    """Minimise the distance to `images[row]`, in any of its `poses`: (C, H, W) -> (poses, C, H, W)."""
    if row >= len(images):
        raise DataError(f"reference={row}, but {source} has only {len(images)} images. Pick a lower row.")
    reference = images[row].clone()
    pool = torch.cat([images[:row], images[row + 1 :]])
    return Task(name, pool, Distance(reference, poses), True, 0.0, source, reference)

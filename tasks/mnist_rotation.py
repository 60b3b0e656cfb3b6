import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2.functional import rotate

from tasks.mnist_norm import mnist_distance_task
from tasks.task import Task, TaskContext


def mnist_rotation(context: TaskContext) -> Task:
    """Minimise the least distance to any of one digit's 72 rotations."""
    return mnist_distance_task("mnist-rotation", context, rotations)


def rotations(reference: Tensor) -> Tensor:
    return torch.stack([rotate(reference, angle, InterpolationMode.BILINEAR) for angle in range(0, 360, 5)])

import torch
from torch import Tensor

from tasks.mnist_norm import mnist_distance_task
from tasks.task import Task, TaskContext


def mnist_shift(context: TaskContext) -> Task:
    """Minimise the least distance to any of one digit's 784 cyclic shifts."""
    return mnist_distance_task("mnist-shift", context, cyclic_shifts)


def cyclic_shifts(reference: Tensor) -> Tensor:
    _, height, width = reference.shape
    return torch.stack([reference.roll((down, right), (1, 2)) for down in range(height) for right in range(width)])

"""What is optimised: the task registry, and the parts that a new task is made from."""

from collections.abc import Callable

from tasks.celeba_norm import celeba_norm
from tasks.mnist import load_mnist
from tasks.mnist_classifier import mnist_classifier
from tasks.mnist_norm import mnist_norm
from tasks.mnist_rotation import mnist_rotation
from tasks.mnist_shift import mnist_shift
from tasks.task import DataError, DataMissing, Task, TaskContext, TaskSettings

__all__ = ["TASKS", "DataError", "DataMissing", "Task", "TaskContext", "TaskSettings", "load_mnist"]

TASKS: dict[str, Callable[[TaskContext], Task]] = {
    "mnist-norm": mnist_norm,
    "mnist-classifier": mnist_classifier,
    "celeba-norm": celeba_norm,
    "mnist-shift": mnist_shift,
    "mnist-rotation": mnist_rotation,
}

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from tasks.mnist import SOURCE, load_mnist
from tasks.task import Task, TaskContext

WEIGHTS = Path(__file__).with_name("classifier.safetensors")
TARGET_DIGIT = 3


def mnist_classifier(context: TaskContext) -> Task:
    """Maximise how much a classifier takes the image for a 3, from a pool with no 3 in it."""
    images, digits = load_mnist()
    return Task(
        "mnist-classifier",
        pool=images[digits != TARGET_DIGIT],
        objective=ExpectedScore(load_classifier()),
        minimize=False,
        optimum=1.0,
        source=SOURCE,
        # One image that passes for a 3 would solve the task before its first call.
        may_start=lambda values: values < 0.2,
    )


def build_classifier() -> nn.Module:
    """Images (n, 1, 28, 28) -> logits (n, 10)."""
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.BatchNorm2d(32), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(512, 64), nn.ReLU(), nn.Linear(64, 10)),
    )


def load_classifier() -> nn.Module:
    with torch.device("meta"):
        classifier = build_classifier()
    classifier.load_state_dict(load_file(WEIGHTS), assign=True)
    return classifier.eval().requires_grad_(False)


class ExpectedScore(nn.Module):
    """f(x) = sum over digits d of p(d | x) exp(-2 (d - 3)^2)."""

    def __init__(self, classifier: nn.Module) -> None:
        super().__init__()
        # float64 keeps it the same function on every device: it has no TF32 mode.
        self.classifier = classifier.double()

    def forward(self, images: Tensor) -> Tensor:
        """(n, 1, 28, 28) -> (n,)"""
        digits = torch.arange(10, dtype=torch.float64, device=images.device)
        return self.classifier(images.double()).softmax(1) @ torch.exp(-2 * (digits - TARGET_DIGIT) ** 2)

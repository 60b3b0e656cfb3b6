"""A plug-in with three objectives that are not a Euclidean distance between pixels. See results.md."""

from dataclasses import replace

import torch

from tasks.mnist_classifier import load_classifier
from tasks.mnist_norm import mnist_norm


def absolute(images, reference):
    return (images - reference).abs().sum((1, 2, 3))


def cosine(images, reference):
    return 1 - torch.cosine_similarity(images.flatten(1), reference.flatten(1))


def hidden(images, reference):
    layers = load_classifier()[:-1].to(images.device)
    return (layers(images) - layers(reference)).norm(dim=1)


def task_of(distance):
    def build(context):
        task = mnist_norm(context)
        reference = task.reference[None]
        return replace(task, objective=lambda images: distance(images, reference.to(images.device)))

    return build


TASKS = {f"mnist-{distance.__name__}": task_of(distance) for distance in (absolute, cosine, hidden)}

"""Trains the classifier of `mnist-classifier`: python -m tasks.train_classifier --help"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torchvision.datasets import MNIST
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import RandomAffine

from tasks.mnist_classifier import WEIGHTS, build_classifier

BATCH = 128


def read_idx(folder: Path, name: str, header_bytes: int) -> Tensor:
    paths = sorted([*folder.rglob(name), *folder.rglob(f"{name}.gz")])
    if not paths:
        raise FileNotFoundError(f"{folder} holds no {name} or {name}.gz. Add --download to fetch MNIST.")
    content = paths[0].read_bytes()
    content = gzip.decompress(content) if paths[0].suffix == ".gz" else content
    return torch.from_numpy(np.frombuffer(content, np.uint8, offset=header_bytes).copy())


def read_part(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    """Images `(n, 1, 28, 28)` and digits `(n,)` of the part "train" or "t10k"."""
    images = read_idx(folder, f"{part}-images-idx3-ubyte", 16).view(-1, 1, 28, 28) / 255
    return images, read_idx(folder, f"{part}-labels-idx1-ubyte", 8).long()


def train(images: Tensor, digits: Tensor, epochs: int) -> nn.Module:
    classifier = build_classifier()
    jitter = RandomAffine(10, translate=(0.07, 0.07), interpolation=InterpolationMode.BILINEAR)
    optimiser = torch.optim.Adam(classifier.parameters())
    steps = epochs * -(-len(images) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
    for _ in range(epochs):
        for rows in torch.randperm(len(images)).split(BATCH):
            # One call draws one transform, so each part of the batch gets its own call.
            batch = torch.cat([jitter(part) for part in images[rows].split(16)])
            optimiser.zero_grad()
            nn.functional.cross_entropy(classifier(batch), digits[rows]).backward()
            optimiser.step()
            schedule.step()
    return classifier.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the classifier of mnist-classifier.")
    parser.add_argument("mnist", type=Path, help="folder with MNIST's four idx files, gzipped or not")
    parser.add_argument("--download", action="store_true", help="first fetch them there with torchvision")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="default: the package's own weights")
    arguments = parser.parse_args()
    try:
        if arguments.download:
            MNIST(arguments.mnist, download=True)
        training, (images, digits) = read_part(arguments.mnist, "train"), read_part(arguments.mnist, "t10k")
    except (OSError, RuntimeError) as error:
        parser.error(str(error))
    torch.manual_seed(0)
    torch.set_num_threads(1)
    classifier = train(*training, arguments.epochs).requires_grad_(False)
    accuracy = f"{(classifier(images).argmax(1) == digits).float().mean():.4f}"
    save_file(classifier.state_dict(), arguments.out, metadata={"test_accuracy": accuracy})
    print(f"Test accuracy {accuracy} on {len(images)} images. Wrote {arguments.out}")


if __name__ == "__main__":
    main()

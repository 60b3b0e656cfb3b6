"""The contract of a task, and the settings that tasks read."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

Objective = Callable[[Tensor], Tensor]


class DataError(ValueError):
    """The data cannot serve as asked. The message names the cause and the fix."""


class DataMissing(DataError):
    """The user has not supplied a task's data. A grid leaves the task out, unless it was asked for by name."""


@dataclass(frozen=True)
class TaskSettings:
    initial: int = field(default=100, metadata={"help": "labelled images that a run starts from", "range": (1, 2000)})
    reference: int = field(
        default=-1,
        metadata={"help": "pool row of the Norm tasks' reference; -1 is the task's own", "range": (-1, 4999)},
    )
    celeba_size: int = field(default=32, metadata={"help": "side of the CelebA images", "range": (8, 128)})


@dataclass(frozen=True)
class TaskContext(TaskSettings):
    """What a task's factory is given: the settings, and where data is to be found."""

    celeba: Path | None = None
    # cached(key, make) gives make(), or what it gave the last time for that key.
    cached: Callable[[str, Callable[[], np.ndarray]], np.ndarray] = lambda key, make: make()


@dataclass(frozen=True)
class Task:
    """A black box over images, with the unlabelled images that its VAE learns from.

    `objective` maps images `(n, C, H, W)` in [0, 1] to values `(n,)`. If it is an `nn.Module`, it is moved to
    the run's device and its weights count towards `hash`.
    """

    name: str
    pool: Tensor  # (N, C, H, W), float32 in [0, 1]
    objective: Objective
    minimize: bool
    optimum: float
    source: str = ""  # where the data came from, for the report
    reference: Tensor | None = None  # (C, H, W), shown beside the results
    may_start: Callable[[Tensor], Tensor] | None = None  # values (n,) -> which may be initial points
    files: Sequence[str | Path] = ()  # that the objective was made from; their contents count towards `hash`

    def __post_init__(self) -> None:
        if not isinstance(self.pool, Tensor) or self.pool.ndim != 4 or self.pool.dtype != torch.float32:
            raise DataError(f"the pool of {self.name} must be a float32 tensor of shape (N, C, H, W)")
        if not ((self.pool >= 0) & (self.pool <= 1)).all():
            raise DataError(f"the pool of {self.name} has pixels that are NaN or outside [0, 1]")

    def initial_images(self, split: int, count: int) -> Tensor:
        """The labelled images `(count, C, H, W)` that every method starts from on this split."""
        order = torch.from_numpy(np.random.default_rng(split).permutation(len(self.pool)))
        images = self.pool[:0]
        for rows in order.split(count):
            batch = self.pool[rows]
            if self.may_start:
                batch = batch[self.may_start(self.objective(batch))]
            images = torch.cat([images, batch])
            if len(images) >= count:
                return images[:count]
        raise DataError(f"{self.name} has {len(images)} images to start from, but initial={count}. Lower it.")

    @cached_property
    def pool_hash(self) -> str:
        return _hash_tensors([self.pool])

    @cached_property
    def hash(self) -> str:
        """Covers the data, and the objective's weights and files."""
        weights = self.objective.state_dict().values() if isinstance(self.objective, nn.Module) else []
        files = [torch.from_numpy(np.fromfile(path, np.uint8)) for path in self.files]
        return _hash_tensors([self.pool, *weights, *files])


def _hash_tensors(tensors: list[Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(str(tuple(tensor.shape)).encode())
        digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest()[:16]

"""The augmentation pool: every transform of every parent image, made only when it is needed."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor

from baselines.augmentations import Kind
from baselines.vae import VAE

# Transformed images reach the encoder in batches of about this many pixel values. A CPU wants them still in its
# cache; a GPU wants few launches.
BATCH_VALUES = {"cpu": 2**19, "cuda": 2**24}


class AugmentationPool:
    """Entry `t * len(parents) + p` is transform `t` of parent `p`."""

    def __init__(self, parents: Tensor, kinds: Mapping[str, Kind]) -> None:
        self.parents = parents
        self.kinds = list(kinds)
        by_kind = [kind(*parents.shape[-2:]) for kind in kinds.values()]
        self._transforms = [transform for transforms in by_kind for transform in transforms]
        self._kind_of_transform = np.repeat(np.arange(len(by_kind)), [len(each) for each in by_kind])

    def __len__(self) -> int:
        return len(self._transforms) * len(self.parents)

    def parent_of(self, entries: np.ndarray) -> np.ndarray:
        return entries % len(self.parents)

    def entries_of(self, kind: str) -> np.ndarray:
        return np.flatnonzero(np.repeat(self._kind_of_transform == self.kinds.index(kind), len(self.parents)))

    def shares(self, picks: np.ndarray) -> dict[str, float]:
        """Each kind's share of `picks` and of the pool, as a round's notes."""
        groups = {"picked": self._kind_of_transform[picks // len(self.parents)], "pool": self._kind_of_transform}
        return {
            f"{group}/{name}": float(np.mean(kinds == index))
            for group, kinds in groups.items()
            for index, name in enumerate(self.kinds)
            if len(kinds)
        }

    def images(self, entries: np.ndarray) -> Tensor:
        """(len(entries), C, H, W)"""
        order = np.argsort(entries, kind="stable")
        transforms, counts = np.unique(entries // len(self.parents), return_counts=True)
        rows = torch.from_numpy(self.parent_of(entries[order])).to(self.parents.device)
        groups = self.parents[rows].split(counts.tolist())
        made = torch.cat([self._transforms[t](group) for t, group in zip(transforms, groups, strict=True)])
        return made[torch.from_numpy(np.argsort(order)).to(made.device)]

    def batches(self) -> Iterator[Tensor]:
        """The whole pool, in order."""
        together = max(1, BATCH_VALUES[self.parents.device.type] // self.parents.numel())
        for first in range(0, len(self._transforms), together):
            yield torch.cat([transform(self.parents) for transform in self._transforms[first : first + together]])

    def encode(self, vae: VAE) -> Tensor:
        """(len(self), latent_dim)"""
        # Small results kept between the batches would fragment the heap, until it was as large as all the images.
        latents, first = self.parents.new_empty(len(self), vae.latent_dim), 0
        for batch in self.batches():
            latents[first : first + len(batch)] = vae.encode(batch)
            first += len(batch)
        return latents

"""The contract of a method: it proposes and observes, and never holds the objective."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from baselines.augmentations import Kind
from baselines.settings import MethodSettings
from baselines.vae import VAE


@dataclass(frozen=True)
class Setup:
    """What a method is built from. The tensors and the VAE are on `device`, and are the method's to change."""

    images: Tensor  # (n, C, H, W)
    values: np.ndarray  # (n,), finite, higher is better
    vae: VAE  # pre-trained
    settings: Any  # an instance of the method's `Settings`
    seed: int
    device: torch.device
    augmentations: Mapping[str, Kind]  # the kinds that the setting `augmentations` names
    parents: int | None = None  # how many of the first images are to be augmented; None is all


@dataclass(frozen=True)
class Proposal:
    image: Tensor  # (C, H, W) in [0, 1]
    kind: str = "query"  # or "augmentation"


@dataclass
class Notes:
    """What a method has to say about a round. The runner stores it without knowing the method."""

    numbers: dict[str, float] = field(default_factory=dict)
    images: dict[str, Tensor] = field(default_factory=dict)  # (n, C, H, W), stored
    # (n, C, H, W). The runner stores their true values; they are not charged, and the method never sees them.
    probes: dict[str, Tensor] = field(default_factory=dict)


class Method(ABC):
    """`ask` and `tell` are called in turn, once for each objective call."""

    # To declare settings of its own, a method nests a frozen dataclass `Settings(MethodSettings)`.
    Settings: Any = MethodSettings
    # The kinds of augmentation that it cannot run without.
    needs_kinds: tuple[str, ...] = ()

    def __init__(self, setup: Setup) -> None:
        self.settings = setup.settings
        self.vae = setup.vae
        self.device = setup.device
        self.rng = np.random.default_rng(setup.seed)

    @abstractmethod
    def ask(self) -> Proposal:
        """The image to evaluate next."""

    @abstractmethod
    def tell(self, value: float) -> None:
        """The value of the last proposal: higher is better, and NaN means that the call failed."""

    def amend(self, image: Tensor) -> None:  # noqa: B027
        """Called before `tell` if a real experiment measured `image` (C, H, W) in place of the proposal."""

    def notes(self) -> Notes:
        """Called after every `retrain_every` calls, and after the last."""
        return Notes()

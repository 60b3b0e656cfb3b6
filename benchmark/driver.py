"""The one ask/tell loop between a method and an objective, for benchmark runs and real experiments alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from baselines.augmentations import Kind, chosen_kinds
from baselines.method import Method, Notes, Proposal, Setup
from baselines.vae import VAE

KINDS = ("query", "augmentation")


class ContractError(RuntimeError):
    """A method or a task did what its contract forbids."""


@dataclass(frozen=True)
class Recipe:
    """How to build a method, on whichever device it is to run."""

    method: type[Method]
    settings: Any
    augmentations: Mapping[str, Kind]  # the registry, from which the settings choose
    seed: int
    minimize: bool
    parents: int | None = None


class Driver:
    """Holds a method to its contract, and gives it values for which higher is better."""

    def __init__(
        self, recipe: Recipe, images: Tensor, values: np.ndarray, weights: dict[str, np.ndarray], device: torch.device
    ) -> None:
        self.settings = recipe.settings
        self.calls = 0
        self._asked: Proposal | None = None
        self._sign = -1.0 if recipe.minimize else 1.0
        _, channels, height, width = images.shape
        self._shape = (channels, height, width)
        vae = VAE(self._shape, self.settings.latent_dim, device).load_weights(weights)
        kinds = chosen_kinds(recipe.augmentations, self.settings)
        setup = Setup(
            images.to(device, copy=True),
            self._sign * values,
            vae,
            self.settings,
            recipe.seed,
            device,
            kinds,
            recipe.parents,
        )
        self.method = recipe.method(setup)

    @property
    def at_end_of_round(self) -> bool:
        return self.calls % self.settings.retrain_every == 0

    def ask(self) -> Proposal:
        """The same proposal until it is answered."""
        self._asked = self._asked or self._checked(self.method.ask())
        return self._asked

    def tell(self, value: float, measured_instead: Tensor | None = None) -> Notes | None:
        """Returns the method's notes if this call ends a round."""
        if measured_instead is not None:
            self.method.amend(measured_instead)
        self.method.tell(self._sign * value if math.isfinite(value) else math.nan)
        self.calls, self._asked = self.calls + 1, None
        return self.method.notes() if self.at_end_of_round else None

    def _checked(self, proposal: Proposal) -> Proposal:
        name = type(self.method).__name__
        if not isinstance(proposal, Proposal) or not isinstance(proposal.image, Tensor) or proposal.kind not in KINDS:
            raise ContractError(f"{name}.ask must return Proposal(image tensor, kind), with a kind from {KINDS}")
        if proposal.image.shape != self._shape:
            raise ContractError(f"{name} proposed an image of shape {tuple(proposal.image.shape)}, not {self._shape}")
        if not ((proposal.image >= 0) & (proposal.image <= 1)).all():
            raise ContractError(f"{name} proposed an image with pixels that are NaN or outside [0, 1]")
        return Proposal(proposal.image.detach().to(torch.float32, copy=True), proposal.kind)

"""The settings that every method shares. The defaults are the `standard` preset."""

from dataclasses import dataclass, field
from typing import Any


def setting(
    default: Any, help: str, *, low: float | None = None, high: float | None = None, choices: tuple[str, ...] = ()
) -> Any:
    """A dataclass field that `latentbench list` explains and that is checked before any work starts."""
    return field(default=default, metadata={"help": help, "range": (low, high), "choices": choices})


@dataclass(frozen=True)
class MethodSettings:
    budget: int = setting(200, "objective calls in a run", low=1, high=5000)
    retrain_every: int = setting(20, "objective calls in a round", low=1, high=5000)
    retrain_steps: int = setting(200, "gradient steps of the VAE in a round", low=0, high=50_000)
    batch_size: int = setting(32, "images in a retraining step", low=1, high=1024)
    learning_rate: float = setting(1e-3, "of Adam, which starts afresh each round", low=1e-8, high=0.1)
    rank_k: float = setting(1e-3, "an image is drawn with weight 1 / (rank_k N + rank)", low=1e-9, high=1e6)
    latent_dim: int = setting(20, "dimensions of the latent space", low=1, high=256)
    bound: float = setting(6.0, "the search box is [-bound, bound] in each dimension", low=0.1, high=100)
    keep: int = setting(3000, "augmentations that join the VAE's training set in a round", low=1, high=25_000)
    refit_every: int = setting(10, "calls between fits of the GP's hyperparameters", low=1, high=5000)
    pretrain_steps: int = setting(3000, "steps of the VAE's pre-training, on 128 images each", low=1, high=200_000)
    gp: str = setting("fast", "the GP's back end", choices=("fast", "botorch"))
    smoothing: str = setting("blur", "what the augmentation kind 'smooth' does", choices=("blur", "noise"))
    augmentations: str = setting("translate,rotate,smooth", "the kinds in the augmentation pool")

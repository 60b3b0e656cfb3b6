"""The variational autoencoder: a Gaussian posterior, a Bernoulli likelihood, and a network sized to the images."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

Shape = tuple[int, int, int]

# Inference runs on this many pixel values at a time, so its memory does not grow with the number of images.
CHUNK_VALUES = 2**22


class VAE(nn.Module):
    def __init__(self, shape: Shape, latent_dim: int, device: torch.device, seed: int = 0) -> None:
        super().__init__()
        self.shape, self.latent_dim = shape, latent_dim
        # Built empty and filled from a private generator, which leaves the global random state alone.
        with torch.device("meta"):
            build = _perceptrons if math.prod(shape) <= 3072 else _convolutions
            self.encoder, self.decoder = build(shape, latent_dim)
        self.to_empty(device=device)
        self._initialise(np.random.default_rng(seed))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def encode(self, images: Tensor) -> Tensor:
        """Posterior means: (n, C, H, W) -> (n, latent_dim)."""
        chunks = images.split(CHUNK_VALUES // math.prod(self.shape))
        return torch.cat([self.encoder(chunk)[:, : self.latent_dim] for chunk in chunks])

    @torch.no_grad()
    def decode(self, latents: Tensor | np.ndarray) -> Tensor:
        """(n, latent_dim) -> images (n, C, H, W) in [0, 1]."""
        return self.logits(torch.as_tensor(latents, dtype=torch.float32, device=self.device)).sigmoid()

    def logits(self, latents: Tensor) -> Tensor:
        """(n, latent_dim) -> (n, C, H, W), with gradients."""
        _, height, width = self.shape
        # Transposed convolutions overshoot a side that is no multiple of their total stride.
        return self.decoder(latents)[:, :, :height, :width]

    def loss(self, images: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Cross-entropy plus KL, per image, and the latents `(n, latent_dim)` sampled with `noise`."""
        mean, log_variance = self.encoder(images).chunk(2, dim=1)
        latents = mean + noise * (0.5 * log_variance).exp()
        cross_entropy = nn.functional.binary_cross_entropy_with_logits(self.logits(latents), images, reduction="sum")
        kl = 0.5 * (mean.square() + log_variance.exp() - log_variance - 1).sum()
        return (cross_entropy + kl) / len(images), latents

    def weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def load_weights(self, weights: dict[str, np.ndarray]) -> "VAE":
        self.load_state_dict({name: torch.from_numpy(array.copy()) for name, array in weights.items()})
        return self

    @torch.no_grad()
    def _initialise(self, rng: np.random.Generator) -> None:
        """torch's default: uniform within 1 / sqrt(fan-in)."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
                limit = layer.weight[0].numel() ** -0.5
                for parameter in layer.parameters():
                    parameter.copy_(torch.from_numpy(rng.uniform(-limit, limit, parameter.shape)))


def _perceptrons(shape: Shape, latent_dim: int) -> tuple[nn.Module, nn.Module]:
    size = math.prod(shape)
    hidden = 400 if size <= 1024 else 256
    encoder = [nn.Flatten(), nn.Linear(size, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, 2 * latent_dim)]
    decoder = [nn.Linear(latent_dim, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, size), nn.Unflatten(1, shape)]
    return nn.Sequential(*encoder), nn.Sequential(*decoder)


def _convolutions(shape: Shape, latent_dim: int) -> tuple[nn.Module, nn.Module]:
    """Each layer halves the sides, until the longer is at most 4."""
    channels, height, width = shape
    depth = math.ceil(math.log2(max(height, width) / 4))
    widths = [channels, *[128, 64, 32, 16, 8][:depth][::-1]]
    top = (widths[-1], math.ceil(height / 2**depth), math.ceil(width / 2**depth))
    encoder: list[nn.Module] = []
    decoder: list[nn.Module] = []
    for outer, inner in pairwise(widths):
        encoder += [nn.Conv2d(outer, inner, 3, stride=2, padding=1), nn.ReLU()]
        decoder = [nn.ReLU(), nn.ConvTranspose2d(inner, outer, 4, stride=2, padding=1), *decoder]
    return (
        nn.Sequential(*encoder, nn.Flatten(), nn.Linear(math.prod(top), 2 * latent_dim)),
        nn.Sequential(nn.Linear(latent_dim, math.prod(top)), nn.Unflatten(1, top), *decoder),
    )

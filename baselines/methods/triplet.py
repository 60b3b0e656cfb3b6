import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from baselines.loop import Loop
from baselines.settings import MethodSettings, setting
from baselines.training import Penalty


class Triplet(Loop):
    """Weighted retraining plus a soft triplet loss on the latent space (Grosnit et al., 2021)."""

    @dataclass(frozen=True)
    class Settings(MethodSettings):
        triplet_threshold: float = setting(0.1, "values closer than this are alike", low=1e-3, high=0.999)
        triplet_softness: float = setting(0.05, "how gradually pairs fade at the threshold", low=1e-6, high=10)
        triplet_weight: float = setting(1.0, "of the triplet loss beside the VAE's", low=0, high=1e6)

    def penalty(self, values: np.ndarray) -> Penalty:
        scaled = torch.from_numpy((values - values.min()) / (np.ptp(values) or 1)).float().to(self.device)
        threshold, softness = self.settings.triplet_threshold, self.settings.triplet_softness
        return lambda latents, rows: (
            self.settings.triplet_weight * soft_triplet_loss(latents, scaled[rows], threshold, softness)
        )


def soft_triplet_loss(latents: Tensor, values: Tensor, threshold: float, softness: float) -> Tensor:
    """The mean of softplus(|z_a - z_p| - |z_a - z_n|) w_ap w_an over a batch: latents (n, d), values (n,).

    p is any other point whose value is within `threshold` of anchor a's, and n any whose value is not.
    The weights w go to zero at the threshold, so that the loss is continuous in the values.
    """
    distances = ((latents[:, None] - latents).square().sum(2) + 1e-12).sqrt()
    gaps = (values[:, None] - values).abs()
    others = ~torch.eye(len(values), dtype=torch.bool, device=values.device)
    positive, negative = (gaps < threshold) & others, gaps >= threshold
    fade = torch.tanh((gaps - threshold) / (2 * softness))
    pull = positive * -fade / math.tanh(threshold / (2 * softness))
    push = negative * fade / math.tanh((1 - threshold) / (2 * softness))
    losses = torch.nn.functional.softplus(distances[:, :, None] - distances[:, None, :])
    triplets = (positive.sum(1) * negative.sum(1)).sum()
    return (losses * pull[:, :, None] * push[:, None, :]).sum() / triplets.clamp_min(1)

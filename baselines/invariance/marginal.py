"""The marginal likelihood of the invariant GP, and its maximisation for fixed features.

k = image exp(-|f - f'|^2 / 2 width^2) + energy e e' + latent exp(-|(z - z') / lengthscales|^2 / 2)

on image features f, image energies e and latent points z. The GP models warped values (Snelson et al., 2004).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from baselines.gp import spread
from baselines.likelihood import gaussian_loss, rbf, rbf_lengthscale_gradient

# The parameter vector holds these logs, then the log lengthscales, then the constant mean.
# name: (the prior's mean, its deviation, lowest, highest)
PRIORS = {
    "image": (0, 2, -12, 8),
    "width": (0, 1.5, -3, 4),
    "energy": (-2, 2, -12, 5),
    "latent": (-1, 3, -12, 3),
    "noise": (-6, 3, math.log(1e-5), 1),
    "offset": (1, 2, -3, 4),
}
LENGTHSCALES = slice(len(PRIORS), -1)


@dataclass(frozen=True)
class Warp:
    """A rising quadratic, which stretches the bad values. It becomes linear as `offset` grows.

    The best value maps to 0, and the worst to minus their range in standard deviations.
    """

    best: float
    span: float
    scale: float
    offset: float

    @classmethod
    def of(cls, values: np.ndarray, offset: float) -> "Warp":
        span = max(float(np.ptp(values)), spread(values))
        return cls(values.max(), span, span / spread(values) / (2 * offset + 1), offset)

    def gaps(self, values: np.ndarray) -> np.ndarray:
        return (self.best - values) / self.span

    def __call__(self, values: np.ndarray) -> np.ndarray:
        shifted = self.gaps(values) + self.offset
        return self.scale * (self.offset**2 - shifted * np.abs(shifted))

    def inverse(self, targets: np.ndarray) -> np.ndarray:
        signed_square = self.offset**2 - targets / self.scale
        return self.best - self.span * (np.sign(signed_square) * np.sqrt(np.abs(signed_square)) - self.offset)


@dataclass(frozen=True)
class Evidence:
    """The data, as the marginal likelihood sees it under one choice of extents."""

    features: np.ndarray  # (n, f), centred and scaled, with the energy last
    points: np.ndarray  # (n, d), centred
    values: np.ndarray  # (n,)

    def prior_means(self) -> np.ndarray:
        return np.append(self._priors[:, 0], 0)

    def maximise(self, start: np.ndarray, quick: bool) -> tuple[float, np.ndarray]:
        """The least loss found, in nats, and its parameters. A `quick` search leaves the lengthscales alone."""
        bounds = np.vstack([self._priors[:, 2:], [-np.inf, np.inf]])
        latent_kernel = None
        if quick:
            bounds[LENGTHSCALES] = start[LENGTHSCALES, None]
            latent_kernel = rbf(*[self.points / np.exp(start[LENGTHSCALES])] * 2)
        options = {"ftol": 1e-4, "maxfun": 20} if quick else {"ftol": 1e-5, "maxfun": 40}
        best = minimize(self.loss, start, (latent_kernel,), "L-BFGS-B", jac=True, bounds=bounds, options=options)
        return best.fun * len(self.values), best.x

    def loss(self, parameters: np.ndarray, latent_kernel: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """-(log marginal likelihood of the unwarped values + log prior) / n, less a constant, and its gradient."""
        image, width, energy, latent, noise, offset = np.exp(parameters[: len(PRIORS)])
        count, energies = len(self.values), self.features[:, -1]
        scaled = self.points / np.exp(parameters[LENGTHSCALES])
        distances = self._squared_distances / width**2
        on_images = image * np.exp(-0.5 * distances)
        on_latents = latent * (rbf(scaled, scaled) if latent_kernel is None else latent_kernel)
        covariance = on_images + on_latents + np.outer(energy * energies, energies)
        covariance.flat[:: count + 1] += noise

        warp = Warp.of(self.values, offset)
        gaps, targets = warp.gaps(self.values), warp(self.values)
        loss, slope, alpha = gaussian_loss(covariance, targets - targets.mean() - parameters[-1])
        # The warp's Jacobian makes the likelihoods of different warps comparable.
        loss -= np.log((gaps + offset) / (2 * offset + 1)).sum()
        targets_by_offset = 2 * warp.scale * gaps * (gaps - 1) / (2 * offset + 1)
        by_offset = (alpha - alpha.mean()) @ targets_by_offset - (1 / (gaps + offset) - 2 / (2 * offset + 1)).sum()

        on_images *= slope
        on_latents *= slope
        by_logs = [
            0.5 * on_images.sum(),
            0.5 * np.vdot(on_images, distances),
            0.5 * energy * energies @ slope @ energies,
            0.5 * on_latents.sum(),
            0.5 * noise * slope.trace(),
            offset * by_offset,
            *rbf_lengthscale_gradient(on_latents, scaled),
        ]
        means, deviations = self._priors[:, :2].T
        surprise = (parameters[:-1] - means) / deviations
        gradient = np.append(by_logs + surprise / deviations, -alpha.sum())
        return (loss + 0.5 * surprise @ surprise) / count, gradient / count

    @cached_property
    def _squared_distances(self) -> np.ndarray:
        gram = self.features[:, :-1] @ self.features[:, :-1].T
        return np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0)

    @cached_property
    def _priors(self) -> np.ndarray:
        dimensions = self.points.shape[1]
        # Centred on the mode of BoTorch's prior for a lengthscale.
        lengthscale = (math.sqrt(2) + 0.5 * math.log(dimensions) - 3, 1, math.log(0.025), 8)
        return np.array([*PRIORS.values(), *[lengthscale] * dimensions])

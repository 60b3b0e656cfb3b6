"""A GP on an image and its latent point, whose invariances the marginal likelihood chooses. It runs on the host."""

from dataclasses import astuple, dataclass, replace

import numpy as np
import torch
from torch import Tensor

from baselines.gp import spread
from baselines.invariance.features import Extents, Features
from baselines.invariance.marginal import LENGTHSCALES, PRIORS, Evidence, Warp
from baselines.likelihood import extend_inverse_factor, inverse_factor, rbf

# The prior on extents: an invariance must add this many nats to the likelihood before it is believed.
NATS_PER_INVARIANCE = 3.0


def extent_choices(side: int) -> dict[str, tuple[float, ...]]:
    """None, a little, and all the way round."""
    return {"shift": (0, max(1, side // 14), side // 2), "rotation": (0, 20, 180), "blur": (0.0, 1.0, 2.0)}


@dataclass(frozen=True)
class _Fit:
    """One choice of extents, with the hyperparameters found for it."""

    loss: float  # nats, with the prior on the extents
    parameters: np.ndarray  # laid out as `marginal.PRIORS` says
    features: Features
    centre: np.ndarray  # (f,), subtracted from the features
    units: np.ndarray  # (f,), which they are then divided by
    evidence: Evidence


@dataclass(frozen=True)
class Prediction:
    """At m inputs, in warped and standardised units."""

    mean: np.ndarray  # (m,)
    variance: np.ndarray  # (m,)
    scaled: tuple[np.ndarray, np.ndarray]  # the features (m, f) and points (m, d), divided by their lengthscales
    covariances: tuple[np.ndarray, np.ndarray]  # with the data, by the image and the latent kernel: (m, n) each
    whitened: np.ndarray  # (m, n)


class InvariantGP:
    images: Tensor  # (n, C, H, W), on the CPU
    points: np.ndarray  # (n, d), in the unit cube
    values: np.ndarray  # (n,)
    features: Features
    image_share: float  # the image kernels' share of the prior variance between the data points
    _inverse: np.ndarray  # (n, n), of the Cholesky factor
    _latents: np.ndarray  # (n, d), divided by the lengthscales
    _half_norms: np.ndarray  # (n,), of the features but for the energy

    def __init__(self) -> None:
        self.extents = Extents()
        self._parameters: np.ndarray | None = None

    def fit(self, images: Tensor, points: np.ndarray, values: np.ndarray, search_extents: bool) -> None:
        """Starts from the last fit. The search varies one extent at a time, and keeps each change that helps."""
        self.images, self.points, self.values = images, points, values
        best = self._try(self.extents, self._parameters)
        for name, choices in extent_choices(max(images.shape[-2:])).items() if search_extents else ():
            current = best.features.extents
            others = [replace(current, **{name: extent}) for extent in choices if extent != getattr(current, name)]  # type: ignore[arg-type]
            best = min([best, *(self._try(other, best.parameters) for other in others)], key=lambda fit: fit.loss)
        _, self._parameters = best.evidence.maximise(best.parameters, quick=False)

        self._image, width, self._energy, self._latent, self._noise, offset = np.exp(self._parameters[: len(PRIORS)])
        self._lengthscales = np.exp(self._parameters[LENGTHSCALES])
        self.features, self.extents = best.features, best.features.extents
        stretch = np.append(np.full(len(best.units) - 1, width), 1)
        self._centre, self._units = best.centre, best.units * stretch
        self._features = best.evidence.features / stretch
        self.warp = Warp.of(values, offset)
        self._constant = self.warp(values).mean() + self._parameters[-1]
        self._factorise()
        self._solve()

    def add(self, image: Tensor, point: np.ndarray, value: float) -> None:
        """Take one more observation, and keep the hyperparameters."""
        self.images = torch.cat([self.images, image[None]])
        self.points, self.values = np.vstack([self.points, point]), np.append(self.values, value)
        new = self.predict(self.features(image[None]), point[None])
        self._inverse = extend_inverse_factor(self._inverse, new.whitened[0], max(new.variance[0], 0) + self._noise)
        features, latents = new.scaled
        self._features, self._latents = np.vstack([self._features, features]), np.vstack([self._latents, latents])
        self._half_norms = np.append(self._half_norms, 0.5 * np.square(features[0, :-1]).sum())
        self._solve()

    def predict(self, features: Tensor, points: np.ndarray) -> Prediction:
        """At `features` (m, f), as `self.features` gives them, and `points` (m, d)."""
        scaled, latents = self._scale(features), (points - 0.5) / self._lengthscales
        pixels, energies = scaled[:, :-1], scaled[:, -1]
        exponent = pixels @ self._features[:, :-1].T - self._half_norms
        on_images = self._image * np.exp(exponent - 0.5 * np.einsum("mf,mf->m", pixels, pixels)[:, None])
        on_latents = self._latent * rbf(latents, self._latents)
        cross = on_images + on_latents + np.outer(self._energy * energies, self._features[:, -1])
        whitened = cross @ self._inverse.T
        variance = self._image + self._latent + self._energy * energies**2 - np.einsum("mn,mn->m", whitened, whitened)
        return Prediction(
            self._constant + cross @ self._alpha, variance, (scaled, latents), (on_images, on_latents), whitened
        )

    def pull_back(
        self, prediction: Prediction, by_mean: np.ndarray, by_variance: np.ndarray
    ) -> tuple[Tensor, np.ndarray]:
        """From a function's derivatives by the mean and variance, (m,) each, to those by features and points."""
        (scaled, latents), (on_images, on_latents) = prediction.scaled, prediction.covariances
        by_cross = by_mean[:, None] * self._alpha - 2 * by_variance[:, None] * (prediction.whitened @ self._inverse)
        image_pull, latent_pull = by_cross * on_images, by_cross * on_latents
        by_features = image_pull @ self._features - image_pull.sum(1)[:, None] * scaled
        by_features[:, -1] = self._energy * (by_cross @ self._features[:, -1] + 2 * by_variance * scaled[:, -1])
        by_latents = latent_pull @ self._latents - latent_pull.sum(1)[:, None] * latents
        return torch.from_numpy(by_features / self._units).float(), by_latents / self._lengthscales

    @property
    def unexplained(self) -> float:
        """The share of the targets' variance that leave-one-out predictions miss."""
        errors = self._alpha / np.square(self._inverse).sum(0)
        return float(np.mean(errors**2)) / spread(self.targets) ** 2

    def _try(self, extents: Extents, start: np.ndarray | None) -> _Fit:
        features = Features(extents, template=self.images[int(self.values.argmax())])
        raw = features(self.images).double().numpy()
        centre, variances = raw.mean(0), raw.var(0)
        # Two images then lie about 1 apart whatever the extents, so one prior on the width serves them all.
        units = np.sqrt(np.append(np.full(len(centre) - 1, 2 * variances[:-1].sum()), variances[-1]))
        units[units < 1e-4] = 1
        evidence = Evidence((raw - centre) / units, self.points - 0.5, self.values)
        loss, parameters = evidence.maximise(evidence.prior_means() if start is None else start, quick=True)
        loss += NATS_PER_INVARIANCE * np.count_nonzero(astuple(extents))
        return _Fit(loss, parameters, features, centre, units, evidence)

    def _factorise(self) -> None:
        pixels, energies = self._features[:, :-1], self._features[:, -1]
        self._half_norms = 0.5 * np.einsum("nf,nf->n", pixels, pixels)
        self._latents = (self.points - 0.5) / self._lengthscales
        on_images = self._image * rbf(pixels, pixels) + np.outer(self._energy * energies, energies)
        on_latents = self._latent * rbf(self._latents, self._latents)
        self._inverse = inverse_factor(on_images + on_latents + self._noise * np.eye(len(self.values)))
        by_images, by_latents = (kernel.diagonal().mean() - kernel.mean() for kernel in (on_images, on_latents))
        self.image_share = float(by_images / max(by_images + by_latents, 1e-12))

    def _solve(self) -> None:
        self.targets = self.warp(self.values)
        self._alpha = (self._inverse @ (self.targets - self._constant)) @ self._inverse

    def _scale(self, features: Tensor) -> np.ndarray:
        return (features.detach().numpy() - self._centre) / self._units

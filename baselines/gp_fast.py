"""BoTorch's default GP in closed form. It proposes on the host, and predicts on any device."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from scipy.linalg.blas import dtrmm
from torch import Tensor

from baselines.acquisition import ascend, candidates, log_ei
from baselines.gp import GP, Box
from baselines.hyperparameters import fit_hyperparameters
from baselines.likelihood import extend_inverse_factor, inverse_factor, rbf

GPU_FIT_FROM = 400  # points. A small fit should not pay for round trips; this size is an estimate, not a measurement
DRAWS, RESTARTS = 128, 8  # for each of the two ways to start a climb
EVALUATIONS = 50
BLOCK_POINTS = 2**15
CHUNK_ENTRIES = {"cpu": 2**16, "cuda": 2**25}


class FastGP(GP):
    """k(x, x') = exp(-|(x - x') / lengthscales|^2 / 2), with a constant mean and Gaussian noise."""

    noise: float
    constant: float
    log_likelihood: float  # of the last fit: per point, with the priors, as BoTorch reports it

    def __init__(self, device: str | torch.device = "cpu") -> None:
        self.device = torch.device(device)

    @property
    def lengthscales(self) -> np.ndarray:
        return self._lengthscales

    def set_hyperparameters(self, lengthscales: np.ndarray, noise: float, constant: float) -> None:
        self._lengthscales, self.noise, self.constant = lengthscales, noise, constant
        self._scaled = self._scale(self.points)
        covariance = rbf(self._scaled, self._scaled) + noise * np.eye(len(self.points))
        # The Cholesky factor is kept inverted: a product with it is quicker than a solve.
        self._inverse = inverse_factor(covariance)
        self._solve()

    def posterior(self, points: Tensor) -> tuple[Tensor, Tensor]:
        alpha, inverse = (torch.from_numpy(array).to(points.device) for array in (self._alpha, self._inverse))
        # Filled in place: small results kept between the blocks would fragment the heap.
        means, norms = alpha.new_empty(len(points)), alpha.new_empty(len(points))
        for rows, cross in self._cross_covariances(points):
            means[rows] = cross @ alpha
            # torch has no triangular product, which on a CPU halves the work.
            half = cross @ inverse.T if cross.is_cuda else torch.from_numpy(self._whiten(cross.numpy()))
            norms[rows] = torch.linalg.vector_norm(half, dim=1)
        return self.constant + means, (1 - norms.square()).clamp_min(0)

    def mean(self, points: Tensor) -> Tensor:
        alpha = torch.from_numpy(self._alpha).to(points.device)
        means = alpha.new_empty(len(points))
        for rows, cross in self._cross_covariances(points):
            means[rows] = cross @ alpha
        return self.constant + means

    def log_ei(self, points: np.ndarray) -> np.ndarray:
        """(m, d) -> (m,)"""
        cross = rbf(self._scale(points), self._scaled)
        mean = self.constant + cross @ self._alpha
        half = self._whiten(cross)
        return log_ei(mean, 1 - np.einsum("mn,mn->m", half, half), self._best)[0]

    def log_ei_and_gradient(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(m, d) -> (m,), (m, d)"""
        scaled = self._scale(points)
        cross = rbf(scaled, self._scaled)
        half = cross @ self._inverse.T
        variance = 1 - np.einsum("mn,mn->m", half, half)
        value, by_mean, by_variance = log_ei(self.constant + cross @ self._alpha, variance, self._best)
        pull = cross * (by_mean[:, None] * self._alpha - 2 * by_variance[:, None] * (half @ self._inverse))
        return value, (pull @ self._scaled - pull.sum(1)[:, None] * scaled) / self._lengthscales

    def propose(self, box: Box, rng: np.random.Generator) -> np.ndarray:
        """Climbs from the most promising of many draws: some anywhere in the box, some near the best points."""
        draws = candidates(self.points, self.values, box, DRAWS, rng)
        starts = np.vstack([each[np.argsort(-self.log_ei(each))[:RESTARTS]] for each in draws])
        points, values = ascend(self.log_ei_and_gradient, starts, box, EVALUATIONS, self._lengthscales)
        return points[values.argmax()]

    def _fit(self) -> None:
        gpu = self.device if self.device.type == "cuda" and len(self.points) >= GPU_FIT_FROM else None
        lengthscales, noise, constant, self.log_likelihood = fit_hyperparameters(self.points, self.targets, gpu)
        self.set_hyperparameters(lengthscales, noise, constant)

    def _extend(self) -> None:
        new = self._scale(self.points[-1:])
        row = self._inverse @ rbf(new, self._scaled)[0]
        self._inverse = extend_inverse_factor(self._inverse, row, max(1 - row @ row, 0) + self.noise)
        self._scaled = np.vstack([self._scaled, new])
        self._solve()

    def _solve(self) -> None:
        targets = self.targets
        self._alpha = (self._inverse @ (targets - self.constant)) @ self._inverse
        self._best = targets.max()

    def _cross_covariances(self, points: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """Rows of `points` with their k(points, data), `(rows, n)`: cache-sized on a CPU, and bounded anywhere."""
        training, lengthscales = (torch.from_numpy(a).to(points.device) for a in (self._scaled, self._lengthscales))
        # Two more columns make one product give the whole exponent; in base 2, which torch computes faster.
        right = _with_norm(training, 1).T * math.log2(math.e)
        first = 0
        for block in points.split(BLOCK_POINTS):
            left = _with_norm((block.double() - 0.5) / lengthscales, 0)
            for rows in left.split(CHUNK_ENTRIES[points.device.type] // len(training) + 1):
                yield slice(first, first + len(rows)), (rows @ right).exp2_()
                first += len(rows)

    def _whiten(self, cross: np.ndarray) -> np.ndarray:
        """L^-1 k for each row k of `cross` (m, n), which is overwritten."""
        return dtrmm(1.0, self._inverse, cross.T, lower=True, overwrite_b=True).T

    def _scale(self, points: np.ndarray) -> np.ndarray:
        return (points - 0.5) / self._lengthscales


def _with_norm(scaled: Tensor, slot: int) -> Tensor:
    """(m, d) -> (m, d + 2): -|x|^2 / 2 in new column `slot`, and 1 in the other."""
    extra = scaled.new_ones(len(scaled), 2)
    extra[:, slot] = -0.5 * torch.linalg.vector_norm(scaled, dim=1).square()
    return torch.cat([scaled, extra], dim=1)

"""Fits the hyperparameters of BoTorch's default GP, under BoTorch's priors and limits, by L-BFGS-B on their logs."""

import math
from functools import partial

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from baselines.likelihood import gaussian_loss, rbf, rbf_lengthscale_gradient

MIN_LENGTHSCALE, MIN_NOISE = 0.025, 1e-4
NOISE_PRIOR = (-4.0, 1.0)  # the mean and deviation of log noise


def fit_hyperparameters(
    points: np.ndarray, targets: np.ndarray, device: torch.device | None = None
) -> tuple[np.ndarray, float, float, float]:
    """The lengthscales `(d,)`, noise and constant mean, and their (log marginal likelihood + log priors) / n.

    The likelihood is computed in NumPy, or by torch if a `device` is given.
    """
    count, dimensions = points.shape
    centre = np.append(np.full(dimensions, math.sqrt(2) + 0.5 * math.log(dimensions)), NOISE_PRIOR[0])
    width = np.append(np.full(dimensions, math.sqrt(3)), NOISE_PRIOR[1])
    if device:
        data_loss = partial(
            _torch_loss, torch.tensor(points - 0.5, device=device), torch.tensor(targets, device=device)
        )
    else:
        data_loss = partial(_numpy_loss, points - 0.5, targets)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = data_loss(parameters)
        prior_value, prior_gradient = _log_normal_loss(parameters[:-1], centre, width)
        return (value + prior_value) / count, (gradient + np.append(prior_gradient, 0)) / count

    bounds = [(math.log(MIN_LENGTHSCALE), 20)] * dimensions + [(math.log(MIN_NOISE), 20), (None, None)]
    modes = np.append(centre - width**2, 0)
    best = minimize(loss, modes, method="L-BFGS-B", jac=True, bounds=bounds, options={"ftol": 1e-8})
    return np.exp(best.x[:-2]), math.exp(best.x[-2]), best.x[-1], -best.fun


def _numpy_loss(points: np.ndarray, targets: np.ndarray, parameters: np.ndarray) -> tuple[float, np.ndarray]:
    """-log marginal likelihood and its gradient, at (log lengthscales, log noise, constant)."""
    scaled, noise = points / np.exp(parameters[:-2]), math.exp(parameters[-2])
    covariance = rbf(scaled, scaled)
    covariance.flat[:: len(points) + 1] += noise
    loss, slope, alpha = gaussian_loss(covariance, targets - parameters[-1])
    by_lengthscale = rbf_lengthscale_gradient(slope * covariance, scaled)
    return loss, np.append(by_lengthscale, [0.5 * noise * slope.trace(), -alpha.sum()])


def _torch_loss(points: Tensor, targets: Tensor, parameters: np.ndarray) -> tuple[float, np.ndarray]:
    """The same by automatic differentiation, with one wait for the device."""
    leaf = torch.tensor(parameters, device=points.device, requires_grad=True)
    scaled = points / leaf[:-2].exp()
    half_norms = 0.5 * scaled.square().sum(1)
    kernel = (scaled @ scaled.T - half_norms - half_norms[:, None]).exp()
    factor, _ = torch.linalg.cholesky_ex(kernel + leaf[-2].exp().expand(len(points)).diag())
    whitened = torch.linalg.solve_triangular(factor, (targets - leaf[-1])[:, None], upper=False)
    loss = 0.5 * whitened.square().sum() + factor.diagonal().log().sum() + 0.5 * len(points) * math.log(2 * math.pi)
    both = torch.cat([loss.detach()[None], *torch.autograd.grad(loss, leaf)]).cpu().numpy()
    return both[0], both[1:]


def _log_normal_loss(logs: np.ndarray, centre: np.ndarray, width: np.ndarray) -> tuple[float, np.ndarray]:
    """-log of the log-normal density at exp(logs), summed, and its gradient by `logs`."""
    scaled = (logs - centre) / width
    return (0.5 * scaled**2 + logs + np.log(width * math.sqrt(2 * math.pi))).sum(), scaled / width + 1

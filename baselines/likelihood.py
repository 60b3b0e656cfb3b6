"""The Gaussian marginal likelihood and its derivative, which every closed-form GP here is fitted by."""

import math

import numpy as np
from scipy.linalg import lapack

NOISE_PRIOR = (-4.0, 1.0)  # BoTorch's: the mean and deviation of log noise
MIN_NOISE = 1e-4


def cholesky(covariance: np.ndarray) -> np.ndarray:
    """The lower factor `(n, n)`."""
    factor, failed = lapack.dpotrf(covariance.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError("the GP's covariance is not positive definite")
    return factor


def inverse_factor(covariance: np.ndarray) -> np.ndarray:
    """L^-1 `(n, n)`, lower triangular, where L L^T is the covariance."""
    return lapack.dtrtri(cholesky(covariance), lower=True, overwrite_c=True)[0]


def gaussian_loss(covariance: np.ndarray, residuals: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """-log N(residuals | 0, K), twice its derivative by K `(n, n)`, and K^-1 residuals `(n,)`."""
    factor = cholesky(covariance)
    alpha, _ = lapack.dpotrs(factor, residuals, lower=True)
    loss = (
        0.5 * residuals @ alpha + np.log(factor.diagonal()).sum() + 0.5 * len(alpha) * math.log(2 * math.pi)
    )
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    slope = np.add(lower, lower.T, order="C")
    slope.flat[:: len(alpha) + 1] /= 2
    slope -= np.outer(alpha, alpha)
    return loss, slope, alpha


def log_normal_loss(logs: np.ndarray, centre: np.ndarray, width: np.ndarray) -> tuple[float, np.ndarray]:
    """-log of the log-normal density at exp(logs), summed, and its gradient by `logs`."""
    scaled = (logs - centre) / width
    return (0.5 * scaled**2 + logs + np.log(width * math.sqrt(2 * math.pi))).sum(), scaled / width + 1

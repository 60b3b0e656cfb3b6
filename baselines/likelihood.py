"""The RBF kernel and the Gaussian marginal likelihood, with their derivatives, for the closed-form GPs."""

import math

import numpy as np
from scipy.linalg import lapack


def rbf(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(m, d), (n, d) -> (m, n), for points already divided by the lengthscales."""
    exponent = left @ right.T
    exponent -= 0.5 * np.einsum("md,md->m", left, left)[:, None]
    exponent -= 0.5 * np.einsum("nd,nd->n", right, right)
    return np.exp(exponent, out=exponent)


def rbf_lengthscale_gradient(weighted: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    """The loss's gradient `(d,)` by the log lengthscales. `weighted` (n, n) is `gaussian_loss`'s slope times K.

    dK / dlog(lengthscale) = K (x - x')^2, which is zero on the diagonal, so K may include the noise.
    """
    return weighted.sum(1) @ scaled**2 - np.einsum("nd,nd->d", weighted @ scaled, scaled)


def cholesky(covariance: np.ndarray) -> np.ndarray:
    """The lower factor `(n, n)`."""
    factor, failed = lapack.dpotrf(covariance.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError("the GP's covariance is not positive definite")
    return factor


def inverse_factor(covariance: np.ndarray) -> np.ndarray:
    """L^-1 `(n, n)`, lower triangular, where L L^T is the covariance."""
    return lapack.dtrtri(cholesky(covariance), lower=True, overwrite_c=True)[0]


def extend_inverse_factor(inverse: np.ndarray, row: np.ndarray, variance: float) -> np.ndarray:
    """L^-1 with one more point, which adds one row: from L^-1 k `(n,)` and its posterior variance plus noise."""
    extended = np.zeros((len(row) + 1,) * 2, order="F")
    extended[:-1, :-1] = inverse
    extended[-1] = np.append(-row @ inverse, 1) / math.sqrt(variance)
    return extended


def gaussian_loss(covariance: np.ndarray, residuals: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """-log N(residuals | 0, K), twice its derivative by K `(n, n)`, and K^-1 residuals `(n,)`."""
    factor = cholesky(covariance)
    alpha, _ = lapack.dpotrs(factor, residuals, lower=True)
    loss = 0.5 * residuals @ alpha + np.log(factor.diagonal()).sum() + 0.5 * len(alpha) * math.log(2 * math.pi)
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    slope = np.add(lower, lower.T, order="C")
    slope.flat[:: len(alpha) + 1] /= 2
    slope -= np.outer(alpha, alpha)
    return loss, slope, alpha

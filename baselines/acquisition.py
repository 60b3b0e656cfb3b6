"""Log expected improvement, and the search for its maximum."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import fmin_l_bfgs_b
from scipy.special import erfcx, ndtr

from baselines.gp import Box

MIN_VARIANCE = 1e-12
NEAR_POINTS = 8
NEAR = 0.05  # of the box's side


def log_ei(mean: np.ndarray, variance: np.ndarray, best: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """log EI = log sigma + log h(u), with u = (mean - best) / sigma and h(u) = phi(u) + u Phi(u).

    Returns it with its derivatives by the mean and by the variance, all `(m,)`.
    """
    variance = np.maximum(variance, MIN_VARIANCE)
    sigma = np.sqrt(variance)
    u = (mean - best) / sigma
    # Below zero, h = phi (1 + u Phi / phi), where erfcx gives Phi / phi long after both have underflowed.
    low, high = np.clip(u, -1e5, 0), np.maximum(u, 0)
    mills = math.sqrt(math.pi / 2) * erfcx(-low / math.sqrt(2))
    log_phi = -0.5 * u**2 - 0.5 * math.log(2 * math.pi)
    cumulative = ndtr(high)
    h = np.where(u < 0, 1 + low * mills, np.exp(log_phi) + high * cumulative)
    slope = np.where(u < 0, mills, cumulative) / h
    return np.log(sigma * h) + log_phi * (u < 0), slope / sigma, (1 - slope * u) / (2 * variance)


def candidates(
    points: np.ndarray, values: np.ndarray, box: Box, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Where a climb might start, `(count, d)` each: anywhere in the box, and near the best of `points` (n, d)."""
    lower, upper = box
    size = (count, len(lower))
    best = np.resize(np.argsort(-values, kind="stable")[:NEAR_POINTS], count)
    near = points[best] + NEAR * (upper - lower) * rng.standard_normal(size)
    return rng.uniform(lower, upper, size), near.clip(lower, upper)


def ascend(
    function: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    starts: np.ndarray,
    box: Box,
    evaluations: int,
    units: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Climb from `starts` (k, d) at once, by L-BFGS-B on the sum of `function`: (k, d) -> (k,), gradients (k, d).

    Steps are measured in `units` (d,), along which the function should vary about equally.
    Returns the best point `(k, d)` that each climb visited, and its value `(k,)`.
    """
    best_points, best_values = starts.copy(), np.full(len(starts), -np.inf)

    def negated(flat: np.ndarray) -> tuple[float, np.ndarray]:
        points = flat.reshape(starts.shape) * units
        values, gradients = function(points)
        better = values > best_values
        best_points[better], best_values[better] = points[better], values[better]
        return -values.sum(), (gradients * -units).ravel()

    bounds = (np.stack(box) / units).T.tolist() * len(starts)
    fmin_l_bfgs_b(negated, (starts / units).ravel(), bounds=bounds, m=5, maxfun=evaluations, factr=1e10)
    return best_points.clip(*box), best_values

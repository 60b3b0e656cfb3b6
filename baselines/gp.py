"""The interface of the two GP back ends."""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor

Box = tuple[np.ndarray, np.ndarray]  # the lower and upper corner, (d,) each


class GP(ABC):
    """BoTorch's default model on the unit cube, in float64. Predictions are in standardised units."""

    points: np.ndarray  # (n, d)
    values: np.ndarray  # (n,), as they were given

    def fit(self, points: np.ndarray, values: np.ndarray) -> None:
        """Take this data, and fit the hyperparameters to it from their initial values."""
        self.points, self.values = points, values
        self._fit()

    def add(self, point: np.ndarray, value: float) -> None:
        """Take one more observation, and keep the hyperparameters."""
        self.points, self.values = np.vstack([self.points, point]), np.append(self.values, value)
        self._extend()

    @property
    def targets(self) -> np.ndarray:
        return (self.values - self.values.mean()) / spread(self.values)

    def unstandardise(self, targets: np.ndarray) -> np.ndarray:
        return self.values.mean() + spread(self.values) * targets

    @property
    @abstractmethod
    def lengthscales(self) -> np.ndarray:
        """(d,)"""

    @abstractmethod
    def posterior(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and variance, equations 4 and 5: (m, d) -> (m,), (m,), on the points' device."""

    def mean(self, points: Tensor) -> Tensor:
        return self.posterior(points)[0]

    @abstractmethod
    def propose(self, box: Box, rng: np.random.Generator) -> np.ndarray:
        """The point `(d,)` in `box` with the highest log expected improvement that the search finds."""

    @abstractmethod
    def _fit(self) -> None: ...

    @abstractmethod
    def _extend(self) -> None: ...


def spread(values: np.ndarray) -> float:
    """The standard deviation, or 1 where the values do not vary beyond rounding."""
    deviation = values.std(ddof=1) if len(values) > 1 else 0.0
    return float(deviation) if deviation > 1e-12 * np.abs(values).max() else 1.0

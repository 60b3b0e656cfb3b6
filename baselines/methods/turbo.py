from dataclasses import dataclass

import numpy as np

from baselines.gp import Box
from baselines.loop import Loop
from baselines.method import Setup

FIRST_SIDE, LONGEST_SIDE, SHORTEST_SIDE = 0.8, 1.6, 2**-7
SUCCESSES_TO_GROW = 3


@dataclass
class TrustRegion:
    failures_to_shrink: int
    side: float = FIRST_SIDE
    successes: int = 0
    failures: int = 0

    def update(self, improved: bool) -> None:
        self.successes, self.failures = (self.successes + 1, 0) if improved else (0, self.failures + 1)
        if self.successes == SUCCESSES_TO_GROW:
            self.side, self.successes = min(2 * self.side, LONGEST_SIDE), 0
        if self.failures == self.failures_to_shrink:
            self.side, self.failures = self.side / 2, 0
        if self.side < SHORTEST_SIDE:
            self.side = FIRST_SIDE

    def box(self, centre: np.ndarray, lengthscales: np.ndarray) -> Box:
        """Sides in proportion to the lengthscales, with the volume of a cube of `side`, cut to the unit cube."""
        half = self.side / 2 * lengthscales / np.exp(np.log(lengthscales).mean())
        centre = centre.clip(0, 1)
        return (centre - half).clip(0, 1), (centre + half).clip(0, 1)


class Turbo(Loop):
    """Searches a trust region around the best point (Eriksson et al., 2019)."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.region = TrustRegion(failures_to_shrink=max(4, self.settings.latent_dim))

    def box(self) -> Box:
        # The GP's points are encoded again after each retraining, which recentres the region.
        self.round_notes.numbers["side"] = self.region.side
        return self.region.box(self.gp.points[self.gp.values.argmax()], self.gp.lengthscales)

    def observe(self, value: float) -> None:
        self.region.update(improved=value > self.data.values.max())
        super().observe(value)

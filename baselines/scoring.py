"""The score of an augmentation: posterior mean minus posterior variance, in standardised units."""

import numpy as np
import torch
from torch import Tensor

from baselines.gp import GP


class Scores:
    """Ranks `points` (m, d) exactly, but computes the costly variance only where it can change the answer."""

    def __init__(self, gp: GP, points: Tensor) -> None:
        self._gp, self._points = gp, points
        self.means = gp.mean(points).cpu().numpy()
        self._known = np.full(len(points), np.nan)

    def highest(self, count: int, without: np.ndarray | None = None) -> np.ndarray:
        """The rows with the `count` highest scores, best first. A score never exceeds its mean."""
        rows = np.arange(len(self.means))
        rows = rows if without is None else np.delete(rows, without)
        if count < len(rows):
            likely = rows[np.argpartition(-self.means[rows], count)[: count + 64]]
            reached = np.sort(self._exact(likely))[-count]
            rows = rows[self.means[rows] >= reached - 1e-9]
        return rows[np.argsort(-self._exact(rows), kind="stable")[:count]]

    def lowest(self, count: int) -> np.ndarray:
        """The rows with the `count` lowest scores, worst first."""
        return np.argsort(self._exact(np.arange(len(self.means))), kind="stable")[:count]

    def _exact(self, rows: np.ndarray) -> np.ndarray:
        if len(new := rows[np.isnan(self._known[rows])]):
            _, variances = self._gp.posterior(self._points[torch.from_numpy(new).to(self._points.device)])
            self._known[new] = self.means[new] - variances.cpu().numpy()
        return self._known[rows]

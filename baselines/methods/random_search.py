import numpy as np

from baselines.loop import Loop


class Random(Loop):
    """Control: decodes draws from the prior, with the same retraining and no GP."""

    def start_search(self) -> None:
        pass

    def refit(self) -> None:
        pass

    def next_point(self) -> np.ndarray:
        return self.prior_draw()

    def observe(self, value: float) -> None:
        self.data = self.data.plus(self.proposal.image, value)

import numpy as np

from baselines.loop import Loop
from baselines.training import rank_weights


class Flat(Loop):
    """Control: the baseline, with rank weights as flat as the augmentations make them for gp_lcb."""

    def weights(self, values: np.ndarray) -> np.ndarray:
        return rank_weights(values, self.settings.rank_k * (len(values) + self.settings.keep))

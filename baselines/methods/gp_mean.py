import numpy as np

from baselines.augmented import Scoring
from baselines.loop import Labelled


class GpMean(Scoring):
    """Control: gp_lcb scored by the posterior mean alone."""

    def extra(self) -> Labelled:
        scores, keep = self.score_pool(), self.settings.keep
        ranked = np.argsort(-scores.means, kind="stable")
        self.note_extremes(ranked[:keep], ranked[-keep:])
        return self.with_gp_labels(ranked[:keep], scores)

from baselines.augmented import Scoring
from baselines.loop import Labelled


class GpLabel(Scoring):
    """Control: gp_lcb's labels on uniform picks from the pool."""

    def extra(self) -> Labelled:
        picks = self.rng.permutation(len(self.pool))[: self.settings.keep]
        return self.with_gp_labels(picks, self.score_pool())

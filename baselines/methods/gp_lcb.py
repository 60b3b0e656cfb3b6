from baselines.augmented import Scoring
from baselines.loop import Labelled


class GpLcb(Scoring):
    """The paper's method, as its prose has it: retrains on the highest-scored augmentations, labelled by the GP."""

    def extra(self) -> Labelled:
        scores = self.score_pool()
        picks = scores.highest(self.settings.keep)
        self.note_extremes(picks, scores.lowest(self.settings.keep))
        return self.with_gp_labels(picks, scores)

from baselines.augmented import Augmenting
from baselines.loop import Labelled


class Naive(Augmenting):
    """Retrains on random augmentations of every kind, each with its parent's value."""

    def extra(self) -> Labelled:
        return self.draw_with_parents_values(self.pool.kinds)

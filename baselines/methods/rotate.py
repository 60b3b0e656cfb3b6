from baselines.augmented import Augmenting
from baselines.loop import Labelled


class Rotate(Augmenting):
    """Retrains on random rotations, each with its parent's value."""

    needs_kinds = ("rotate",)

    def extra(self) -> Labelled:
        return self.draw_with_parents_values(["rotate"])

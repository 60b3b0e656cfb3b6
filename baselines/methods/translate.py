from baselines.augmented import Augmenting
from baselines.loop import Labelled


class Translate(Augmenting):
    """Retrains on random translations, each with its parent's value."""

    needs_kinds = ("translate",)

    def extra(self) -> Labelled:
        return self.draw_with_parents_values(["translate"])

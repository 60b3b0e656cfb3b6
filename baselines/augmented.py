"""What the methods that retrain on augmentations share."""

import numpy as np
from torch import Tensor

from baselines.loop import Labelled, Loop
from baselines.method import Setup
from baselines.pool import AugmentationPool
from baselines.scoring import Scores

PROBE_SIZE = 64
TOP_IMAGES = 8


class Augmenting(Loop):
    """A loop with a pool of augmentations of the initial images."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.pool = AugmentationPool(setup.images[: setup.parents], setup.augmentations)

    def labelled(self, picks: np.ndarray, values: np.ndarray) -> Labelled:
        """The pool's entries `picks` with these values. The round's notes get the kinds picked."""
        self.round_notes.numbers |= self.pool.shares(picks)
        return Labelled(self.pool.images(picks), values)

    def draw_with_parents_values(self, kinds: list[str]) -> Labelled:
        """`keep` entries, drawn with replacement, an equal share from each kind."""
        counts = map(len, np.array_split(np.arange(self.settings.keep), len(kinds)))
        draws = [self.rng.choice(self.pool.entries_of(kind), n) for kind, n in zip(kinds, counts, strict=True)]
        # Copies of a parent tie in rank. Unshuffled, the first kind would win every tie and so most of the weight.
        picks = self.rng.permutation(np.concatenate(draws))
        return self.labelled(picks, self.data.values[self.pool.parent_of(picks)])

    def note_extremes(self, highest: np.ndarray, lowest: np.ndarray) -> None:
        """Note the top images, and samples of both ends of the ranking for the runner to evaluate."""
        samples = [ranked[np.linspace(0, len(ranked) - 1, PROBE_SIZE).astype(int)] for ranked in (highest, lowest)]
        images = self.pool.images(np.concatenate([*samples, highest[:TOP_IMAGES]]))
        self.round_notes.probes = {"highest": images[:PROBE_SIZE], "lowest": images[PROBE_SIZE : 2 * PROBE_SIZE]}
        self.round_notes.images = {"top": images[2 * PROBE_SIZE :]}


class Scoring(Augmenting):
    """A loop whose GP judges the augmentations at their encodings."""

    def encode_pool(self) -> Tensor:
        """(len(pool), d) in the unit cube."""
        return self.to_cube(self.pool.encode(self.vae))

    def score_pool(self) -> Scores:
        """Scores by the GP as it stands. Before the first round, that is one fitted on the pre-trained VAE."""
        if self.calls == 0:
            self.start_search()
        return Scores(self.gp, self.encode_pool())

    def with_gp_labels(self, picks: np.ndarray, scores: Scores) -> Labelled:
        return self.labelled(picks, self.gp.unstandardise(scores.means[picks]))

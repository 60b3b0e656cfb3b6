import numpy as np

from baselines.augmented import Scoring
from baselines.loop import Labelled
from baselines.method import Notes, Proposal, Setup
from baselines.scoring import Scores


class GpLcbAlg1(Scoring):
    """The paper's method, as its Algorithm 1 has it: every other call evaluates the best unused augmentation."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.evaluated = self.data.empty()
        self.used: list[int] = []

    def extra(self) -> Labelled:
        return self.evaluated

    def start_search(self) -> None:
        super().start_search()
        self.pool_points = self.encode_pool()
        self.used_before_round = len(self.used)
        scores = Scores(self.gp, self.pool_points)
        self.note_extremes(scores.highest(self.settings.keep), scores.lowest(self.settings.keep))

    def propose(self) -> Proposal:
        if self.calls % 2 == 0 or len(self.used) == len(self.pool):
            return super().propose()
        (pick,) = Scores(self.gp, self.pool_points).highest(1, without=np.array(self.used, int))
        self.used.append(pick)
        self.point = self.pool_points[pick].cpu().numpy()
        return Proposal(self.decode(self.point[None])[0], "augmentation")

    def observe(self, value: float) -> None:
        if self.proposal.kind == "augmentation":
            self.evaluated = self.evaluated.plus(self.proposal.image, value)
        else:
            super().observe(value)

    def notes(self) -> Notes:
        self.round_notes.numbers |= self.pool.shares(np.array(self.used[self.used_before_round :], int))
        return self.round_notes

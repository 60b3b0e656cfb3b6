"""How it is optimised: the method registry, and the parts that a new method is made from."""

from baselines.augmentations import AUGMENTATIONS
from baselines.augmented import Augmenting, Scoring
from baselines.loop import Labelled, Loop
from baselines.method import Method, Notes, Proposal, Setup
from baselines.methods.baseline import Baseline
from baselines.methods.flat import Flat
from baselines.methods.gp_label import GpLabel
from baselines.methods.gp_lcb import GpLcb
from baselines.methods.gp_lcb_alg1 import GpLcbAlg1
from baselines.methods.gp_mean import GpMean
from baselines.methods.invariant import Invariant
from baselines.methods.naive import Naive
from baselines.methods.random_search import Random
from baselines.methods.rotate import Rotate
from baselines.methods.translate import Translate
from baselines.methods.triplet import Triplet
from baselines.methods.turbo import Turbo
from baselines.settings import MethodSettings, setting

__all__ = [
    "AUGMENTATIONS",
    "METHODS",
    "Augmenting",
    "Labelled",
    "Loop",
    "Method",
    "MethodSettings",
    "Notes",
    "Proposal",
    "Scoring",
    "Setup",
    "setting",
]

METHODS: dict[str, type[Method]] = {
    "baseline": Baseline,
    "naive": Naive,
    "translate": Translate,
    "rotate": Rotate,
    "gp_lcb": GpLcb,
    "gp_lcb_alg1": GpLcbAlg1,
    "invariant": Invariant,
    "turbo": Turbo,
    "triplet": Triplet,
    "random": Random,
    "flat": Flat,
    "gp_label": GpLabel,
    "gp_mean": GpMean,
}

"""The rules that fit the benchmark's sizes to a user's 5 images, or 10,000."""

import numpy as np

from baselines.training import PRETRAIN_BATCH
from benchmark.errors import UsageError

MAX_STARTING_IMAGES = 500
MAX_PARENTS = 100


def starting_rows(scores: np.ndarray) -> np.ndarray:
    """The labelled rows that the method starts from, highest score first.

    Past 500, these are the best 250 and 250 spread evenly over the ranks of the rest: a GP's fit is cubic in its
    points, and it needs bad images as well as good ones.
    """
    ranked = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
    if not len(ranked):
        raise UsageError("at least one image needs a finite value.")
    if len(ranked) <= MAX_STARTING_IMAGES:
        return ranked
    half = MAX_STARTING_IMAGES // 2
    return np.append(ranked[:half], ranked[np.linspace(half, len(ranked) - 1, half).round().astype(int)])


def scaled_defaults(labelled: int, all_images: int) -> dict[str, int]:
    """As in the benchmark: 30 augmentations kept for each parent, and about 77 passes over the images."""
    return {
        "keep": 30 * min(labelled, MAX_PARENTS),
        "pretrain_steps": int(np.clip(77 * all_images // PRETRAIN_BATCH, 500, 3000)),
    }

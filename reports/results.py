"""What a report is made from, and the few names that it knows. Any other task or method works too."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

NORM, CLASSIFIER, CELEBA = PAPER_TASKS = ("mnist-norm", "mnist-classifier", "celeba-norm")
TASK_ORDER = (*PAPER_TASKS, "mnist-shift", "mnist-rotation")

BASELINES = ("baseline", "naive", "translate", "rotate")
READINGS = ("gp_lcb", "gp_lcb_alg1")  # GP_LCB as the paper's prose has it, and as its Algorithm 1 does
PAPER_METHODS = (*BASELINES, *READINGS)
CONTROLS = ("random", "flat", "gp_label", "gp_mean")
METHOD_ORDER = (*PAPER_METHODS, "invariant", "turbo", "triplet", *CONTROLS)

REPEAT = ["split", "seed"]
RUN = ["task", "method", *REPEAT]


@dataclass(frozen=True)
class Pictures:
    """The images of one run."""

    split: int
    seed: int
    images: dict[str, np.ndarray]  # "best", "reference" or "ROUND/top": uint8 (n, C, H, W)


@dataclass(frozen=True)
class Results:
    """One experiment's comparable runs. Each frame starts with the columns of `RUN`."""

    experiment: str
    runs: pd.DataFrame  # final_regret, mean_regret, seconds
    traces: pd.DataFrame  # call, kind, value, regret
    notes: pd.DataFrame  # round, name, value: the numbers that a method noted
    probes: pd.DataFrame  # round, name ("highest" or "lowest"), value: true values of scored augmentations
    missing: pd.DataFrame  # planned, but absent
    pictures: dict[tuple[str, str], Pictures]  # by task and method
    sources: dict[str, str]  # each task's data
    settings: dict[str, Any]  # those on which all runs agree
    environments: list[dict[str, Any]]  # each distinct device, hardware and versions

    @cached_property
    def tasks(self) -> list[str]:
        return in_order(self.runs["task"], TASK_ORDER)

    def methods(self, task: str | None = None) -> list[str]:
        return in_order((method for its_task, method in self._by_pair if task in (None, its_task)), METHOD_ORDER)

    def scores(self, task: str, method: str, measure: str = "final_regret") -> pd.Series:
        """A number per run, indexed by split and seed. Empty if the method did not run."""
        runs = self._by_pair.get((task, method))
        return (self.runs.head(0).set_index(REPEAT) if runs is None else runs)[measure]

    @cached_property
    def _by_pair(self) -> dict[Any, pd.DataFrame]:
        return dict(iter(self.runs.set_index(REPEAT).groupby(["task", "method"])))

    def label(self, task: str) -> str:
        """CelebA comes in copies that give different results, so its name never goes without the source."""
        return f"{task} ({self.sources[task]})" if task == CELEBA and task in self.sources else task


def rows_of(frame: pd.DataFrame, **wanted: str | int) -> pd.DataFrame:
    for column, value in wanted.items():
        frame = frame[frame[column] == value]
    return frame


def in_order(names: Iterable[str], known: tuple[str, ...]) -> list[str]:
    """Each name once: the known ones in their order, then the rest by alphabet."""
    present = set(names)
    return [name for name in known if name in present] + sorted(present.difference(known))


def headline_measure(task: str) -> str:
    """Methods all end near zero on the classifier, so there the speed of getting there is compared."""
    return "mean_regret" if task == CLASSIFIER else "final_regret"

"""Intervals and paired differences. The split is the unit, because seeds within one are not independent."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

LEVEL = 0.95


@dataclass(frozen=True)
class Interval:
    """A mean with its t interval. Below two splits the ends are NaN, so no comparison with them holds."""

    mean: float
    half_width: float
    splits: int

    @property
    def low(self) -> float:
        return self.mean - self.half_width

    @property
    def high(self) -> float:
        return self.mean + self.half_width

    def __str__(self) -> str:
        if self.splits < 2:
            return f"{self.mean:.3g}" if self.splits else ""
        if self.half_width == 0:  # every split agrees, so there are no digits to round to
            return f"{self.mean:.4g} ± 0"
        return f"{self._round(self.mean)} ± {self._round(self.half_width)}"

    def with_ends(self) -> str:
        if self.splits < 2:
            return f"{self} (one split, so no interval)"
        return f"{self._round(self.mean)} [{self._round(self.low)}, {self._round(self.high)}]"

    def _round(self, number: float) -> str:
        """To two digits of the half width, unless that is mere rounding noise beside the mean."""
        scale = max(self.half_width, abs(self.mean) / 1000)
        decimals = max(1 - math.floor(math.log10(scale)), 0) if 0 < scale < math.inf else 0
        return f"{number:z.{decimals}f}" if decimals <= 5 else f"{round(number, decimals):zg}"


def split_means(scores: pd.Series) -> pd.Series:
    """Average over seeds. `scores` holds a number per run, indexed by split and seed."""
    return scores.dropna().groupby(level="split").mean()


def half_width(means: np.ndarray) -> np.ndarray:
    """(splits, ...) -> (...): half the width of the t interval of the mean over splits."""
    splits = len(means)
    if splits < 2:
        return np.full(means.shape[1:], np.nan)
    return stdtrit(splits - 1, (1 + LEVEL) / 2) * means.std(axis=0, ddof=1) / math.sqrt(splits)


def interval(scores: pd.Series) -> Interval:
    means = split_means(scores)
    return Interval(float(means.mean()), float(half_width(means.to_numpy())), len(means))


def paired(first: pd.Series, second: pd.Series) -> pd.Series:
    """`first` less `second`, on the splits and seeds that both have."""
    return (first - second).dropna()


def wins(differences: pd.Series) -> int:
    """The splits whose mean difference is below zero. A tie is no win."""
    return int((split_means(differences) < 0).sum())


def band(curves: pd.DataFrame) -> pd.DataFrame:
    """The mean, low and high at each step (column) that all runs (rows) reach."""
    means = curves.dropna(axis="columns").groupby(level="split").mean()
    mean, half = means.mean(), half_width(means.to_numpy())
    return pd.DataFrame({"mean": mean, "low": mean - half, "high": mean + half})

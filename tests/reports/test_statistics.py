import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from reports.statistics import Interval, band, interval, paired, wins


def scores(by_split):
    values = {(split, seed): x for split, seeds in enumerate(by_split) for seed, x in enumerate(seeds)}
    return pd.Series(values, dtype=float).rename_axis(["split", "seed"])


def test_seeds_are_averaged_before_the_interval():
    # The splits' means are 1, 2, 3 and 6: variance 14/3, and t is 3.1824 at three degrees of freedom.
    found = interval(scores([[0, 2], [2], [1, 3, 5], [6, 6]]))
    assert (found.mean, found.splits) == (3, 4)
    assert found.half_width == pytest.approx(3.1824 * math.sqrt(14 / 3) / 2, rel=1e-4)


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.integers(2, 8), st.integers(1, 3), st.integers(0, 2**31))
def test_paired_interval_is_scipys(splits, seeds, draw):
    first, second = np.random.default_rng(draw).normal(size=(2, splits, seeds))
    expected = stats.ttest_rel(first.mean(axis=1), second.mean(axis=1)).confidence_interval()
    found = interval(paired(scores(first), scores(second)))
    assert (found.low, found.high) == pytest.approx(expected)


def test_one_split_has_no_interval():
    found = interval(scores([[1, 2, 3]]))
    assert math.isnan(found.low) and math.isnan(found.high)
    assert str(found) == "2"


def test_pairs_use_only_what_both_have():
    assert paired(scores([[1, 100], [2], [100]]), scores([[3], [1, -100]])).to_dict() == {
        (0, 0): -2,
        (1, 0): 1,
    }


def test_wins_count_splits_and_not_ties():
    assert wins(scores([[-3, 1, 1], [0], [1, -1], [2]])) == 1


def test_band_stops_where_a_run_stops():
    curves = pd.DataFrame({0: scores([[1, 3], [4]]), 1: scores([[1, np.nan], [2]])})
    found = band(curves)
    assert list(found.index) == [0]
    assert found.loc[0].tolist() == pytest.approx([3, 3 - 12.7062, 3 + 12.7062], abs=1e-3)


@pytest.mark.parametrize(
    ("mean", "half", "text"),
    [
        (4.3456, 0.234, "4.35 ± 0.23"),
        (0.000512, 0.00021, "0.00051 ± 0.00021"),
        (2.94e-6, 9.41e-6, "2.9e-06 ± 9.4e-06"),
        (-0.01, 1.1, "0.0 ± 1.1"),
        (0, 0, "0 ± 0"),
        (180, 0, "180 ± 0"),
        (2, 1e-16, "2.0000 ± 0.0000"),
    ],
)
def test_rounding_follows_the_half_width(mean, half, text):
    assert str(Interval(mean, half, 4)) == text

from dataclasses import replace

import numpy as np
import pytest

from reports.claims import CLAIMS, CONTRADICTED, INCONCLUSIVE, NOT_RUN, SUPPORTED, judge_claims
from reports.results import BASELINES
from tests.reports.made_up import grid, record, results_of

LOW, MIDDLE, HIGH = [3.0, 3.1, 2.9, 3.0], [5.0] * 4, [7.0, 7.1, 6.9, 7.0]
NOISY = [4.0, 5.5, 3.0, 5.2]  # below MIDDLE on average, but not clearly


def verdict(number, records, reading="gp_lcb", planned=()):
    claim = CLAIMS[number - 1]
    return claim.judge(results_of(records, planned), claim.task, reading)


def baselines(task="mnist-norm", **finals):
    return [run for method in BASELINES for run in grid(method, finals.get(method, HIGH), task=task)]


@pytest.mark.parametrize(("number", "task"), [(1, "mnist-norm"), (6, "celeba-norm")])
@pytest.mark.parametrize(
    ("rotate", "expected"),
    [(HIGH, SUPPORTED), (LOW, CONTRADICTED), (NOISY, INCONCLUSIVE), (MIDDLE, INCONCLUSIVE)],
)
def test_beating_the_baselines_needs_all_four(number, task, rotate, expected):
    found = verdict(number, grid("gp_lcb", MIDDLE, task=task) + baselines(task, rotate=rotate))
    assert (found.outcome, found.caveat) == (expected, "")


@pytest.mark.parametrize(("naive", "expected"), [(HIGH, INCONCLUSIVE), (LOW, CONTRADICTED)])
def test_absent_baselines_allow_contradiction_but_not_support(naive, expected):
    found = verdict(1, grid("gp_lcb", MIDDLE) + grid("naive", naive))
    assert found.outcome == expected
    assert "no runs of baseline, translate, rotate" in found.caveat


def test_each_reading_has_its_own_verdict():
    judged = judge_claims(results_of(grid("gp_lcb", LOW) + grid("gp_lcb_alg1", [9, 9, 9, 9]) + baselines()))
    assert {reading: each.outcome for reading, each in judged[CLAIMS[0]].items()} == {
        "gp_lcb": SUPPORTED,
        "gp_lcb_alg1": CONTRADICTED,
    }


@pytest.mark.parametrize(("translate", "expected"), [(HIGH, SUPPORTED), (LOW, CONTRADICTED), (NOISY, INCONCLUSIVE)])
def test_translations_hurt(translate, expected):
    assert verdict(2, grid("baseline", MIDDLE) + grid("translate", translate)).outcome == expected


def test_pairing_sees_through_differences_between_splits():
    records = grid("baseline", [1, 10, 20, 30]) + grid("translate", [1.5, 10.6, 20.4, 30.5])
    found = verdict(2, records)
    assert found.outcome == SUPPORTED
    assert found.evidence == ["baseline less translate: -0.50 [-0.63, -0.37], lower on 4 of 4 splits"]


def picking(early, late_by_split):
    def noted(share):
        picked = {"picked/translate": share} if share else {}
        return {"call": 0, "numbers": picked | {"picked/rotate": 1 - share, "pool/translate": 0.9}}

    return [
        record(method="gp_lcb", split=split, rounds=[noted(early)] * 2 + [noted(late)] * 2)
        for split, late in enumerate(late_by_split)
    ]


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        (1.0, [0.40, 0.41, 0.42, 0.40], SUPPORTED),
        (1.0, [0.0] * 4, SUPPORTED),
        (0.0, [0.50, 0.51, 0.52, 0.50], CONTRADICTED),  # below the pool's share, but not below half of it
        (0.0, [0.1, 0.6, 0.3, 0.5], INCONCLUSIVE),
        (0.0, [0.0], INCONCLUSIVE),
    ],
)
def test_later_translations_against_half_the_pool(early, late, expected):
    assert verdict(3, picking(early, late)).outcome == expected


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        ([0.02, 0.021, 0.022, 0.02], SUPPORTED),
        ([0.1, 0.11, 0.1, 0.11], CONTRADICTED),
        ([-0.1, -0.11, -0.1, -0.11], CONTRADICTED),
        ([0.04, 0.06, 0.03, 0.05], INCONCLUSIVE),
        ([-0.2, 0.2, -0.1, 0.1], INCONCLUSIVE),
        ([0.0], INCONCLUSIVE),
    ],
)
def test_comparable_is_judged_on_mean_regret(gaps, expected):
    # Every run ends at zero, so the final regret could not tell them apart.
    records = [
        record("mnist-classifier", method, split, values=np.array([1, 2 * mean, 0]))
        for split, gap in enumerate(gaps)
        for method, mean in (("gp_lcb", 0.25), ("naive", 0.25 + gap))
    ]
    assert verdict(4, records).outcome == expected


def probed(last_gaps):
    # Round 10 is last by number but not by alphabet.
    return [
        record(
            method="gp_lcb",
            split=split,
            probes={
                f"{index}/{name}": np.array([level - 1, level + 1, np.nan])
                for index, gap in ((0, 2), (9, 100), (10, last))
                for name, level in (("highest", 6), ("lowest", 6 + gap))
            },
        )
        for split, last in enumerate(last_gaps)
    ]


@pytest.mark.parametrize(
    ("last_gaps", "expected"),
    [
        ([3, 3.1, 2.9, 3], SUPPORTED),
        ([1, 1.1, 0.9, 1], CONTRADICTED),
        ([-5, -5.1, -5, -5], CONTRADICTED),  # far apart, but the wrong way round
        ([1, 4, 2, 3], INCONCLUSIVE),
        ([9], INCONCLUSIVE),
    ],
)
def test_separation_from_first_round_to_last(last_gaps, expected):
    assert verdict(5, probed(last_gaps)).outcome == expected


def test_one_round_cannot_show_growth():
    probes = {"0/highest": np.ones(2), "0/lowest": np.zeros(2)}
    assert verdict(5, [replace(run, probes=probes) for run in grid("gp_lcb", LOW)]).outcome == NOT_RUN


@pytest.mark.parametrize("records", [[record("other", "other")], [record()], grid("gp_lcb", LOW)])
def test_nothing_to_judge_is_not_run(records):
    judged = judge_claims(results_of(records))
    assert {each.outcome for readings in judged.values() for each in readings.values()} == {NOT_RUN}


def test_one_split_decides_nothing():
    found = verdict(2, grid("baseline", [1.0]) + grid("translate", [9.0]))
    assert found.outcome == INCONCLUSIVE
    assert "no interval" in found.evidence[0]


def test_methods_on_different_splits_are_not_compared():
    assert verdict(2, grid("baseline", LOW)[:6] + grid("translate", HIGH)[6:]).outcome == NOT_RUN


def test_incomplete_grids_are_flagged():
    records = grid("baseline", LOW) + grid("translate", HIGH)
    assert verdict(2, records, planned=[record(method="rotate")]).caveat == ""
    assert "planned runs missing: 1" in verdict(2, records, planned=[record(split=4)]).caveat
    assert "under 4 splits x 3 seeds" in verdict(2, records[1:]).caveat

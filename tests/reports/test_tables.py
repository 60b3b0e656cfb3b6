import numpy as np
import pytest

from reports import tables
from reports.results import BASELINES
from tests.reports.made_up import grid, record, results_of, with_everything


def column(table, name):
    return [row[name] for row in table.rows]


def test_summary_csv_averages_runs_and_the_table_averages_splits():
    results = results_of([record(final=1), record(seed=1, final=1), record(split=1, final=4, seconds=5.0)])
    row = tables.summary_frame(results).iloc[0]
    assert row[["runs", "final_regret", "mean_regret", "seconds"]].tolist() == [3, 2, 2, 3]
    assert tables.summary(results).rows[0]["final regret"].mean == 2.5


def test_summary_pairs_each_method_with_baseline():
    rows = tables.summary(results_of(grid("baseline", [5, 5, 5, 0]) + grid("mine", [4, 3, 6]))).rows
    assert rows[0]["wins"] is None
    assert rows[1]["wins"] == "2 of 3"
    assert rows[1]["final less baseline"].mean == pytest.approx(-2 / 3)


def test_leaderboard_ranks_the_classifier_by_mean_regret_and_leaves_controls_unranked():
    records = [
        record(method="baseline", final=5),
        record(method="naive", final=4),
        record(method="mine", final=3),
        record(method="random", final=1),
        record("mnist-classifier", "baseline", values=np.array([1, 0.9, 0.0])),
        record("mnist-classifier", "naive", values=np.array([1, 0.1, 0.1])),
    ]
    table = tables.leaderboard(results_of(records))
    assert column(table, "method") == ["naive", "baseline", "mine", "random"]
    assert column(table, "mean rank") == [1.5, 2.5, 1.0, None]
    assert "mislead" not in table.caption
    assert "mislead" in tables.leaderboard(results_of([*records, record(split=1)])).caption


def test_controls_name_the_winner_only_when_the_interval_does():
    finals = {
        "baseline": [5, 5.1],
        "random": [9, 9.1],
        "flat": [4, 7],
        "gp_lcb": [3, 3.1],
        "gp_mean": [1, 1.1],
    }
    records = [run for method, values in finals.items() for run in grid(method, values)]
    assert column(tables.controls(results_of([*records, record(method="gp_label")])), "finding") == [
        "baseline beats random",
        "no clear difference",
        "no clear difference",
        "one split cannot tell",
        "gp_mean beats gp_lcb",
    ]


def test_robustness_judges_each_reference_by_itself():
    def experiment(name, final):
        rivals = [run for method in BASELINES for run in grid(method, [5] * 4, seeds=1, experiment=name)]
        return results_of(rivals + grid("gp_lcb", [final] * 4, seeds=1, experiment=name))

    table = tables.robustness(experiment("standard", 4), [experiment("standard+reference=234", 6)])
    assert column(table, "verdict") == ["supported", "not run", "contradicted", "not run"]
    assert table.rows[2]["less naive"].mean == 1
    assert not any(column(table, "caveat"))


def test_learned_is_the_last_rounds_value():
    table = tables.learned(results_of([with_everything(record(method="mine")), record()]))
    assert [(row["method"], row["learned/shift"].mean) for row in table.rows] == [("mine", 2)]


@pytest.mark.parametrize(
    ("finals", "expected"),
    [
        ([6.2] * 4, "within"),
        ([6.4] * 4, "outside"),
        ([3.6] * 4, "outside"),
        ([5], "within (other splits or seeds)"),
    ],
)
def test_comparison_places_the_mean_in_the_references_interval(finals, expected):
    reference = results_of(grid("baseline", [4, 5, 5, 6]))  # 5 ± 1.30
    own = results_of(grid("baseline", finals) + grid("mine", finals))
    assert column(tables.comparison(own, reference), "result") == [expected]

"""The published runs are whole, and the figures in the README and the manual are theirs."""

from collections import Counter

import pandas as pd
import pytest

from benchmark.report_command import REFERENCE, assemble
from benchmark.selection import find
from reports.formats import to_markdown
from reports.results import CONTROLS, METHOD_ORDER, PAPER_METHODS, TASK_ORDER
from tests.support import ROOT


@pytest.fixture(scope="module")
def published():
    return find([REFERENCE])


def rows(path):
    lines = (ROOT / path).read_text("utf-8").splitlines()
    return [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")]


def test_both_grids_are_whole(published):
    expected = {
        ("standard", task, method): 12
        for task in TASK_ORDER
        for method in METHOD_ORDER
        if task == "mnist-norm" or method not in CONTROLS
    }
    for row in (234, 1234, 2234, 3234):
        expected |= {(f"standard+reference={row}", "mnist-norm", method): 4 for method in PAPER_METHODS}
    assert Counter((run.id.experiment, run.id.task, run.id.method) for run in published.records) == expected
    assert published.skipped == []


def test_one_run_per_mnist_task_and_method_has_images_and_no_face_does(published):
    pairs = {run.id.slot[:2] for run in published.records if run.id.task != "celeba-norm"}
    assert sorted(run.id.slot[:2] for run in published.records if run.images) == sorted(pairs)


def test_the_tables_are_what_the_runs_give(published):
    tables = assemble(published, None, published, []).tables
    stored = {path.stem: path.read_text("utf-8") for path in (REFERENCE / "tables").iterdir()}
    assert stored == {name: to_markdown(table) for name, table in tables.items() if table.rows}


def test_invariants_ratios_are_those_of_the_summary():
    expected = []
    for task, methods in pd.read_csv(REFERENCE / "summary.csv", index_col="method").groupby("task", sort=False):
        measure = "mean regret" if task == "mnist-classifier" else "final regret"
        regret, seconds = methods[measure.replace(" ", "_")], methods["seconds"]
        ours, best = regret["invariant"], regret[list(PAPER_METHODS)].idxmin()
        ratios = [f"{ours / regret[best]:.2f}", f"{seconds['invariant'] / seconds['gp_lcb']:.1f}"]
        expected.append([f"`{task}`", measure, f"{ours:#.3g}", f"{regret[best]:#.3g} (`{best}`)", *ratios])
    assert [row for row in rows("docs/results.md") if row[0].strip("`") in TASK_ORDER] == expected


def test_the_verdicts_are_the_published_ones():
    verdicts = {}
    for claim, _, verdict, *_ in rows("reports/reference/tables/verdicts.md")[2:]:
        verdicts.setdefault(claim, [claim]).append(verdict)
    assert [row for row in rows("README.md") if row[0][0].isdigit()] == list(verdicts.values())


def test_the_leaders_are_the_published_ones():
    published, shown = rows("reports/reference/tables/leaderboard.md")[:7], rows("README.md")
    assert shown[shown.index(published[0]) :][:7] == published

import pandas as pd
import pytest

from benchmark import publish
from benchmark.errors import UsageError
from benchmark.selection import choose, find
from benchmark.store import write_plan
from tests.reports.made_up import grid, record, save, with_everything

SIBLING = "standard+reference=234"


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(publish, "MAIN_FIGURES", ())


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("publish")
    records = [
        *grid("baseline", [4, 5], seeds=1),
        record(version="old", finished=1),
        record("celeba-norm", "gp_lcb", source="crops.zip"),
        record("mnist-private"),
        record(experiment=SIBLING, finished=200),
        record(experiment="quick", finished=300),
    ]
    results = save(map(with_everything, records), folder / "results")
    write_plan([record(split=2).id], results)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publish, "MAIN_FIGURES", ("figure3", "figure4"))
        publish.main([str(results), "--commit", "abc123", "--out", str(folder / "reference")])
    return folder / "reference"


def test_only_one_run_per_mnist_task_and_method_keeps_images(published):
    assert [each.id for each in find([published]).records if each.images] == [record().id]


def test_figures_come_from_the_stripped_runs(published):
    # The only top-scored augmentations were CelebA's.
    assert [path.name for path in (published / "figures").iterdir()] == ["figure4.png"]


def test_it_holds_the_shown_runs_and_their_siblings_and_defaults_to_standard(published):
    found = find([published])
    assert sorted(each.id.experiment for each in found.records) == ["standard"] * 4 + [SIBLING]
    assert choose(found, None).experiment == "standard"
    assert choose(found, None).missing == [record(split=2).id]
    assert pd.read_csv(published / "summary.csv")["final_regret"].tolist() == [4.5, 5, 5]
    assert {"verdicts.md", "leaderboard.md"} <= {path.name for path in (published / "tables").iterdir()}


def test_the_readme_says_where_the_results_came_from(published):
    readme = (published / "README.md").read_text("utf-8")
    for fact in ("abc123", "torch 0.1", "an abacus", "celeba-norm: crops.zip", "missing: 1 of 5"):
        assert fact in readme


def test_publishing_again_replaces_the_runs_unless_they_are_too_large(tmp_path, monkeypatch, no_figures):
    out = tmp_path / "reference"
    publish.publish(save([record()], tmp_path / "first"), "1", out)
    publish.publish(save([record(method="naive")], tmp_path / "second"), "2", out)
    monkeypatch.setattr(publish, "MAX_BYTES", 100)
    with pytest.raises(UsageError, match="over 100"):
        publish.publish(tmp_path / "first", "3", out)
    assert [each.id.method for each in find([out]).records] == ["naive"]


@pytest.mark.parametrize(
    ("results", "out", "message"),
    [
        ("results", "mine", "neither empty"),
        ("results", "results/in", "overlap"),
        ("none", "new", "no finished"),
    ],
)
def test_wrong_use_exits_with_2_and_changes_nothing(tmp_path, capsys, results, out, message):
    save([record()], tmp_path / "results")
    save([record()], tmp_path / "mine" / "runs")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(SystemExit, match="2"):
        publish.main([str(tmp_path / results), "--commit", "1", "--out", str(tmp_path / out)])
    assert message in capsys.readouterr().err
    assert sorted(tmp_path.rglob("*")) == before

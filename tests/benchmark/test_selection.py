from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark.errors import UsageError
from benchmark.files import write_archive
from benchmark.frames import to_results
from benchmark.selection import Found, choose, find, siblings
from benchmark.store import Plan, write_plan
from tests.reports.made_up import record, save


def plan(started, *records):
    return Plan(started, [each.id for each in records])


def shown(records, *plans, wanted=None):
    return choose(Found(records, list(plans)), wanted)


def ids(records):
    return [each.id for each in records]


def test_unreadable_files_are_named_and_skipped(tmp_path):
    good, cut, newer = (record(split=split) for split in range(3))
    save([good, cut], tmp_path)
    cut.id.path(tmp_path).write_bytes(cut.id.path(tmp_path).read_bytes()[:300])
    write_archive(newer.id.path(tmp_path), 99, {}, {})
    write_plan([good.id, cut.id], tmp_path)
    (tmp_path / "plan-bad.json").write_text("{")
    found = find([tmp_path, tmp_path / "standard"])
    assert ids(found.records) == [good.id]
    assert choose(found, None).missing == [cut.id]
    names = ["split1-seed0", "split2-seed0", "plan-bad.json"]
    assert all(name in message for name, message in zip(names, found.skipped, strict=True))


def test_the_default_is_the_experiment_last_run_or_planned_that_has_results():
    old, new = record(experiment="quick", finished=1), record(finished=2)
    assert shown([old, new]).experiment == "standard"
    assert shown([old, new], plan(3, old)).experiment == "quick"
    assert shown([old, new], plan(3, record(experiment="full"))).experiment == "standard"
    assert shown([old, new], wanted="Quick").experiment == "quick"
    with pytest.raises(UsageError, match="Did you mean 'standard'"):
        shown([old, new], wanted="standrd")


def test_a_robustness_sweep_defaults_to_its_parent():
    parent = record(finished=1)
    others = [record(experiment=f"standard+reference={row}", finished=3) for row in (234, 1234)]
    assert shown([parent, *others], plan(2, *others)).experiment == "standard"
    assert shown(others, plan(2, *others)).experiment.startswith("standard+reference=")
    assert shown([parent, *others], plan(2, *others), plan(4, others[1])).experiment == "standard+reference=1234"


def test_siblings_differ_only_in_the_reference():
    names = [
        "s+budget=4+reference=1234+z=1",
        "s+budget=4+reference=234+z=1",
        "s+reference=234",
        "s+budget=4+z=1",
    ]
    found = Found([record(experiment=name) for name in names], [])
    assert [each.experiment for each in siblings(found, names[3])] == [names[1], names[0]]


def test_two_sources_of_one_task_never_mix():
    crops = record("celeba-norm", basis="aaa", source="crops.zip", finished=1)
    aligned = record("celeba-norm", "naive", basis="bbb", source="aligned", finished=2)
    records = [crops, aligned, record()]
    assert ids(shown(records).records) == [aligned.id, record().id]
    assert "crops.zip" in shown(records).left_out[0] and "standard@aaa" in shown(records).left_out[0]
    assert ids(shown(records, wanted="standard@aaa").records) == [crops.id, record().id]
    with pytest.raises(UsageError, match="aaa, basis1, bbb"):
        shown(records, wanted="standard@zzz")


def test_a_half_finished_version_is_not_filled_up_from_the_last():
    old = [record(split=split, version="old", finished=1) for split in range(2)]
    new = [record(split=split, version="new", finished=3) for split in range(2)]
    selection = shown([*old, new[0]], plan(0, *old, record(split=7, version="old")), plan(2, *new))
    assert (ids(selection.records), selection.missing) == ([new[0].id], [new[1].id])
    assert "baseline (2)" in selection.left_out[0]
    assert ids(shown([*old, new[0]], plan(4, *old)).records) == ids(old)


def test_old_results_do_not_stand_in_for_a_version_that_never_finished():
    old, planned = record(version="old", finished=1), plan(2, record(version="new"))
    assert [each.id.method for each in shown([old, record(method="naive")], planned).records] == ["naive"]
    with pytest.raises(UsageError, match="finished no run"):
        shown([old], planned)


def test_a_run_on_two_devices_counts_once():
    cpu, cuda = record(key="cpu", finished=1), record(key="cuda", finished=2)
    selection = shown([cuda, cpu], plan(3, record(key="another")))
    assert (ids(selection.records), selection.missing) == ([cuda.id], [])


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.sampled_from("ab")] * 4, st.integers(0, 1), st.integers(0, 2)), min_size=1))
def test_any_mixture_gives_comparable_runs_whatever_its_order(rows):
    records = [
        record(task, method, split, basis=basis, version=basis + version, finished=time)
        for task, method, basis, version, split, time in rows
    ]
    runs = ids(shown(records).records)
    assert runs == ids(shown(records[::-1]).records)
    assert len({(run.task, run.basis) for run in runs}) == len({row[0] for row in rows})
    assert len({(run.task, run.method, run.version) for run in runs}) == len({(r.task, r.method) for r in runs})
    assert len({(run.task, run.method, run.split) for run in runs}) == len(runs)


def test_frames_of_a_maximised_run_with_a_failed_call():
    task = {"minimize": False, "optimum": 1.0, "source": "made-up"}
    results = to_results(shown([replace(record(values=np.array([0.25, np.nan, 0.75])), task=task)]))
    assert results.traces["regret"].tolist() == [0.75, 0.75, 0.25]
    assert results.runs[["final_regret", "mean_regret"]].iloc[0].tolist() == [0.25, 0.5]

"""Files that an earlier release wrote must keep opening. Never regenerate a sample: add a folder for a new format.

The samples' VAE weights were rounded to sixteenths before use, which makes them compress.
"""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmark import Optimizer
from benchmark.files import NewerFormat, read_archive, write_archive
from benchmark.store import PLAN_PATTERN, RUN_PATTERN, Plan, RunId, read_plan, read_record
from tests.support import SAMPLES, TOY_PLUGIN

FORMAT_1 = SAMPLES / "format1"
RUN = RunId("smoke", "toy", "gp_lcb_alg1", 0, 0, "bb4558b680a5", "8d648c0a9600", "d6ea5be49e7d")
PLAN = "plan-96b28c5e7aeb.json"
SETTINGS = ["retrain_every=3", "retrain_steps=4", "pretrain_steps=5", "latent_dim=3", "keep=20", "refit_every=2"]
OPTIMIZE = ("optimize", "images.npy", "--objective", "lab.py:brightness", "--out", "out", "--set", *SETTINGS)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.*") if path.suffix in (".npz", ".json")}


def make_newer(path):
    header, arrays = read_archive(path, 1)
    write_archive(path, 2, header | {"format": 2}, arrays)


@pytest.fixture
def experiment(latentbench):
    shutil.copytree(FORMAT_1 / "experiment", ".", dirs_exist_ok=True)


def test_a_run_opens_whole():
    record = read_record(RUN.path(FORMAT_1 / "results"))
    assert (record.id, record.finished, record.seconds) == (RUN, 1798221491.6244001, 0.2624750739996671)
    assert record.task == {"minimize": True, "optimum": 0.0, "source": "", "count": 40, "hash": "85fe5ac7a32bb402"}
    assert (len(record.settings), record.settings["budget"], record.settings["gp"]) == (17, 6, "fast")
    assert (record.environment["device"], record.environment["versions"]["latentbench"]) == ("cpu", "0.1.0")
    assert record.kinds == ["initial", *["query", "augmentation"] * 3]
    values = [0.462367, 0.433786, 0.498068, 0.428087, 0.483781, 0.403365, 0.485419]
    assert record.values.tolist() == pytest.approx(values, abs=1e-6)
    assert record.regret[-1] == 0.40336508092741497
    assert [(each["call"], each["numbers"]["picked/smooth"]) for each in record.rounds] == [(0, 0.0), (3, 1.0)]
    assert {name: (len(probe), round(float(probe[0]), 4)) for name, probe in record.probes.items()} == {
        "0/highest": (64, 0.369),
        "0/lowest": (64, 0.4856),
        "1/highest": (64, 0.4624),
        "1/lowest": (64, 0.3417),
    }
    assert {name: (images.shape, images.sum()) for name, images in record.images.items()} == {
        "0/top": ((8, 1, 8, 8), 49534),
        "1/top": ((8, 1, 8, 8), 55828),
        "best": ((1, 1, 8, 8), 6584),
    }


def test_a_plan_opens_whole():
    assert read_plan(FORMAT_1 / "results" / PLAN) == Plan(1798221491.003013, [RUN])


def test_a_saved_optimiser_opens_whole_and_goes_on():
    optimizer = Optimizer.load(FORMAT_1 / "optimizer.npz")
    assert (optimizer.method, optimizer.budget, optimizer.best[1]) == ("gp_lcb_alg1", 6, 1.5)
    assert optimizer.history["kind"].tolist() == ["initial", "query", "augmentation", "query"]
    np.testing.assert_array_equal(optimizer.history["value"], [2, 1.5, math.nan, 1.75])
    assert optimizer.best[0].double().mean() == pytest.approx(0.19553817019914277, abs=1e-12)
    pending = optimizer.proposal()
    assert pending.kind == "augmentation"
    assert pending.image.double().mean() == pytest.approx(0.3993087513372302, abs=1e-12)
    for value in (1.0, 4.0, 0.5):
        optimizer.tell(optimizer.ask(), value)
    assert optimizer.history["best"].tolist() == [2, 1.5, 1.5, 1.5, 1, 1, 0.5]
    assert len(optimizer.rounds) == 2


def test_an_experiment_opens_whole_and_goes_on(latentbench, experiment):
    before = contents("out/calls")
    status, output = latentbench(*OPTIMIZE, "--budget", 4)
    assert (status, "Resuming after 7 stored calls" in output) == (0, True), output
    history = pd.read_csv("out/history.csv")
    assert history["kind"].tolist() == ["initial"] * 4 + ["query"] * 4
    assert history["name"].dropna().tolist() == [0, 1, 2, 3]
    assert history["error"].dropna().to_dict() == {5: "it returned nan"}
    np.testing.assert_allclose(history["value"][:7], [0.2, 0.4, 0.6, 0.8, 0.67199, math.nan, 0.590602], atol=1e-6)
    assert 0 < history["value"][7] < 1
    assert before.items() < contents("out/calls").items()


@pytest.mark.parametrize(
    ("file", "without_calls"),
    [("experiment.npz", False), ("experiment.npz", True), ("calls/00002.npz", False), ("optimizer.npz", False)],
)
def test_a_newer_experiment_is_refused_and_left_alone(latentbench, experiment, file, without_calls):
    make_newer(Path("out", file))
    if without_calls:
        shutil.rmtree("out/calls")
    before = contents("out")
    status, output = latentbench(*OPTIMIZE, "--budget", 4)
    assert (status, f"{Path(file).name} has format 2" in output, "Upgrade" in output) == (2, True, True), output
    assert contents("out") == before


def test_a_newer_optimiser_is_refused(tmp_path):
    make_newer(path := Path(shutil.copy(FORMAT_1 / "optimizer.npz", tmp_path)))
    with pytest.raises(NewerFormat, match="has format 2; this release reads up to 1"):
        Optimizer.load(path)


def test_newer_runs_and_plans_are_refused_and_left_alone(latentbench):
    sweep = ("run", "--preset", "smoke", "--plugin", TOY_PLUGIN, "--task", "toy", "--method", "random")
    assert latentbench(*sweep)[0] == 0
    (run,), (plan,) = (Path("results").glob(pattern) for pattern in (RUN_PATTERN, PLAN_PATTERN))
    make_newer(run)
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"format": 2}))
    before = contents("results")
    status, output = latentbench(*sweep)
    assert (status, f"{run.name} has format 2" in output) == (2, True)
    _, output = latentbench("report", "--results", "results")
    assert all(f"{path.name} has format 2" in output for path in (run, plan))
    assert contents("results") == before

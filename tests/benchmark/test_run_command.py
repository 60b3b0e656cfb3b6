import errno
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

from benchmark.store import RUN_PATTERN, read_record
from tests.support import TOY_PLUGIN, traces, write_images

TOY = ("run", "--preset", "smoke", "--plugin", TOY_PLUGIN, "--task", "toy")


def files():
    return {path: path.stat().st_mtime_ns for path in Path("results").glob(RUN_PATTERN)}


def test_a_second_sweep_reruns_nothing_in_any_order_or_spelling(latentbench):
    assert latentbench(*TOY, "--method", "baseline", "gp_lcb")[0] == 0
    before = files()
    status, output = latentbench(*TOY, "--method", "GP-LCB", "Baseline", "gp_lcb", "--set", "budget=6")
    assert (status, files()) == (0, before)
    assert "smoke: 2 runs, 2 cached, 0 to run" in output


def test_a_run_does_not_depend_on_the_runs_before_it(latentbench):
    latentbench(*TOY, "--method", "naive", "gp_lcb", "--splits", 2, "--seeds", 2)
    latentbench(*TOY, "--method", "gp_lcb", "--first-split", 1, "--results", "alone")
    assert len(set(traces("results").values())) == 8
    assert traces("alone").items() < traces("results").items()


def test_a_record_holds_what_the_report_needs(latentbench):
    latentbench("run", "--preset", "smoke", "--task", "MNIST_Norm", "--method", "gp_lcb")
    (record,) = map(read_record, files())
    assert (record.kinds, record.settings["keep"]) == (["initial"] + ["query"] * 6, 30)
    assert set(record.probes) == {"0/highest", "0/lowest", "1/highest", "1/lowest"}
    assert set(record.images) == {"best", "reference", "0/top", "1/top"}
    distance = ((record.images["best"] / 255 - record.images["reference"] / 255) ** 2).sum() ** 0.5
    assert distance == pytest.approx(record.regret[-1], abs=0.02)
    assert record.rounds[1]["numbers"]["pool/translate"] == pytest.approx(224 / 249)
    assert torch.__version__.startswith(record.environment["versions"]["torch"])
    assert (record.task["count"], bool(record.environment["hardware"])) == (4999, True)


def test_a_changed_setting_is_another_experiment_and_force_reruns(latentbench):
    latentbench(*TOY, "--method", "baseline")
    before = files()
    assert (
        "smoke+budget=4+keep=9: 1 runs, 0 cached"
        in latentbench(*TOY, "--method", "baseline", "--set", "keep=9", "--set", "budget=4")[1]
    )
    assert before.items() < files().items()
    values = traces("results")
    assert "0 cached" in latentbench(*TOY, "--method", "baseline", "--force")[1]
    assert traces("results") == values


def test_a_methods_own_setting_reruns_that_method_alone(latentbench):
    latentbench(*TOY, "--method", "baseline", "triplet")
    assert (
        "smoke: 2 runs, 1 cached"
        in latentbench(*TOY, "--method", "baseline", "triplet", "--set", "triplet_weight=2")[1]
    )
    assert len(files()) == 3


def test_a_changed_image_is_run_again(latentbench):
    write_images(Path("faces"), 10)
    command = ("run", "--preset", "smoke", "--task", "celeba-norm", "--method", "baseline", "--celeba", "faces")
    latentbench(*command)
    assert "1 cached" in latentbench(*command)[1]
    shutil.copy("faces/001.png", "faces/002.png")
    assert "0 cached" in latentbench(*command)[1]
    assert len({record.id.basis for record in map(read_record, files())}) == 2


def test_celeba_is_left_out_unless_it_is_given_or_asked_for(latentbench, monkeypatch):
    status, output = latentbench("run", "--preset", "smoke", "--dry-run")
    assert (status, Path("results").exists()) == (0, False)
    assert "12 runs" in output
    assert output.splitlines()[-1].startswith("celeba-norm was not run. CelebA was not given")
    status, output = latentbench("run", "--task", "celeba-norm")
    assert (status, "--celeba PATH" in output) == (2, True)
    monkeypatch.setenv("LATENTBENCH_CELEBA", "faces")
    assert latentbench("run", "--preset", "smoke", "--dry-run")[0] == 2
    write_images(Path("faces"), 10)
    assert "18 runs" in latentbench("run", "--preset", "smoke", "--dry-run")[1]


@pytest.mark.parametrize(("grid", "runs"), [("paper", 144), ("leaderboard", (4 * 9 + 4) * 12), ("robustness", 96)])
def test_the_grids(latentbench, grid, runs):
    assert f": {runs} runs, 0 cached" in latentbench("run", "--grid", grid, "--dry-run", "--set", "initial=5")[1]


def test_a_failed_run_is_named_and_tried_again(latentbench):
    Path("raise").touch()
    status, output = latentbench(*TOY, "--method", "troubled", "baseline")
    assert (status, len(files())) == (1, 1)
    assert "smoke toy troubled split 0 seed 0: RuntimeError: the instrument is unplugged" in output.splitlines()[-1]
    Path("raise").unlink()
    status, output = latentbench(*TOY, "--method", "troubled", "baseline")
    assert (status, "1 cached, 1 to run" in output) == (0, True)


def test_a_vae_that_diverges_is_not_cached(latentbench, monkeypatch):
    monkeypatch.setenv("LATENTBENCH_CACHE", "cache")
    monkeypatch.setattr(
        "baselines.vae.VAE._initialise", lambda vae, rng: [p.data.fill_(1e30) for p in vae.parameters()]
    )
    status, output = latentbench(*TOY, "--method", "baseline")
    assert (status, "pre-training its VAE failed" in output, Path("cache").exists()) == (1, True, False)


def test_damaged_files_are_named_and_made_again(latentbench, monkeypatch):
    monkeypatch.setenv("LATENTBENCH_CACHE", "cache")
    latentbench(*TOY, "--method", "baseline", "naive")
    before, damaged = traces("results"), [min(files()), *Path("cache").iterdir()]
    for path in damaged:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    status, output = latentbench(*TOY, "--method", "baseline", "naive")
    assert (status, traces("results")) == (0, before)
    assert all(f"{path} is damaged" in output for path in damaged)


def test_a_full_disk_is_named_and_finished_runs_stay(latentbench, monkeypatch):
    latentbench(*TOY, "--method", "baseline")
    before, writes = files(), iter([None])

    def fsync(descriptor):
        if next(writes, "full"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    status, output = latentbench(*TOY, "--method", "baseline", "naive")
    assert (status, files(), list(Path("results").rglob("*.partial"))) == (1, before, [])
    assert "No space left on device: 'results/smoke/toy/naive/split0" in output


def test_folders_merge_by_copying(latentbench):
    latentbench(*TOY, "--method", "baseline")
    latentbench(*TOY, "--method", "baseline", "--first-split", 1, "--results", "elsewhere")
    shutil.copytree("elsewhere", "results", dirs_exist_ok=True)
    assert "2 cached" in latentbench(*TOY, "--method", "baseline", "--splits", 2)[1]
    assert latentbench("report")[0] == 0
    assert pd.read_csv("report/summary.csv")["runs"].tolist() == [2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set budget=-1", "budget must be at least 1"),
        ("--set budget=1e9", "whole number"),
        ("--set budgte=3", "Did you mean 'budget'"),
        ("--set budget", "budget=40"),
        ("--set learning_rate=10", "at most 0.1"),
        ("--set rank_k=nan", "finite"),
        ("--set gp=botroch", "Did you mean 'botorch'"),
        ("--set triplet_weight=2", "none of the methods"),
        ("--set augmentations=rotate", "translate needs translate"),
        ("--set augmentations=", "unknown augmentation"),
        ("--method gp_lbc", "Did you mean 'gp_lcb'"),
        ("--task mnist-nrom", "Did you mean 'mnist-norm'"),
        ("--preset standrad", "Did you mean 'standard'"),
        ("--splits 0", "at least 1"),
        ("--seeds 99999999999999999999", "at most 100000"),
        ("--grid robustness --set reference=3", "chooses the references"),
        ("--plugin nowhere.py", "nowhere.py is not a Python file"),
        ("--celeba nowhere", "nowhere does not exist"),
        ("--task mnist-norm --device cuda", "finds no GPU"),
    ],
)
def test_wrong_use_gets_one_message_before_any_work(latentbench, monkeypatch, arguments, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    status, output = latentbench("run", *arguments.split())
    assert (status, len(output.splitlines()), list(Path().iterdir())) == (2, 1, [])
    assert message in output


def test_workers_spread_over_gpus(monkeypatch):
    from benchmark.environment import choose_device

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [choose_device("auto", slot).index for slot in range(5)] == [0, 1, 0, 1, 0]


def test_a_worker_unlike_the_driver_contributes_nothing():
    from benchmark.jobs import execute, installed_code, platform_of

    assert "other latentbench code" in execute(b"", platform_of("cpu"), "other").reason
    assert "Make the workers alike" in execute(b"", {"device": "cpu", "versions": {}}, installed_code()).reason

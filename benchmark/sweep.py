"""Runs the cells of a grid that have no result yet. The driver alone writes to the results folder."""

import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from baselines.settings import MethodSettings
from benchmark.cache import read_cached, write_cached
from benchmark.files import DamagedFile
from benchmark.grid import Cell
from benchmark.jobs import Done, Failed, Workers, runner_code
from benchmark.run import as_bytes, pretrained_weights, run
from benchmark.settings import select
from benchmark.store import Record, RunId, digest, read_record, write_record

Weights = dict[str, np.ndarray]
PRETRAINING_SETTINGS = ("latent_dim", "pretrain_steps", "learning_rate")


def is_cached(cell: Cell, results: Path) -> bool:
    try:
        return read_record(cell.id.path(results)).id == cell.id
    except FileNotFoundError:
        return False
    except DamagedFile as error:
        print(f"{error}. That run will be done again.", file=sys.stderr)
        return False


def sweep(cells: Sequence[Cell], workers: Workers, results: Path) -> dict[RunId, Failed]:
    """Run and store `cells`. Returns the runs that failed, which leave no file and so are tried again next time."""
    failures = {}
    jobs = []
    for cell, weights in zip(cells, _pretrain(cells, workers), strict=True):
        if isinstance(weights, Failed):
            failures[cell.id] = weights
        else:
            jobs.append((cell, partial(run, cell.recipe, cell.task.objective, cell.initial, weights)))
    with tqdm(total=len(jobs), desc="Runs", unit="run", smoothing=0) as bar:
        for cell, outcome in workers.outcomes(jobs):
            if isinstance(outcome, Failed):
                failures[cell.id] = outcome
                bar.set_postfix(failed=len(failures))
            else:
                write_record(_record(cell, outcome), results)
            bar.update()
    return failures


def _pretrain(cells: Sequence[Cell], workers: Workers) -> list[Weights | Failed]:
    """Each cell's VAE. Cells with the same pool share one, whichever worker they run on."""
    keys = [_vae_key(cell, workers) for cell in cells]
    vaes: dict[str, Weights | Failed] = {}
    jobs = []
    for key, cell in dict(zip(keys, cells, strict=True)).items():
        if weights := read_cached(key):
            vaes[key] = weights
        else:
            settings = MethodSettings(**select(MethodSettings, cell.settings))
            jobs.append((key, partial(pretrained_weights, cell.task.pool, settings)))
    for key, outcome in tqdm(workers.outcomes(jobs), "Pre-training", len(jobs), unit="VAE", disable=not jobs):
        if isinstance(outcome, Failed):
            vaes[key] = Failed(f"pre-training its VAE failed: {outcome.reason}", outcome.traceback)
        else:
            vaes[key] = outcome.result
            write_cached(key, outcome.result)
    return [vaes[key] for key in keys]


def _vae_key(cell: Cell, workers: Workers) -> str:
    settings = [cell.settings[name] for name in PRETRAINING_SETTINGS]
    return digest("vae", cell.task.pool_hash, settings, runner_code(), workers.platform)


def _record(cell: Cell, outcome: Done) -> Record:
    task, trace = cell.task, outcome.result
    if task.reference is not None:
        trace.images["reference"] = as_bytes(task.reference[None])
    about = {
        "minimize": bool(task.minimize),
        "optimum": float(task.optimum),
        "source": task.source,
        "count": len(task.pool),
        "hash": task.hash,
    }
    return Record(cell.id, cell.settings, about, outcome.environment, time.time(), **vars(trace))

"""The results folder: a file per finished run, and a file per sweep that lists what it set out to run."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from benchmark.files import DamagedFile, NewerFormat, read_archive, write_archive, write_atomically

RUN_FORMAT = 1
PLAN_FORMAT = 1
RUN_PATTERN = "**/split*-seed*.npz"
PLAN_PATTERN = "**/plan-*.json"


@dataclass(frozen=True)
class RunId:
    """Names one run. Each of the three hashes covers the one before it."""

    experiment: str
    task: str
    method: str
    split: int
    seed: int
    basis: str  # the task's data and the shared settings: runs are comparable only if this is equal
    version: str  # also the code and the method's own settings: runs are averaged only if this is equal
    key: str  # also the split, seed, kind of device and library versions: the cache key

    def __str__(self) -> str:
        return f"{self.experiment} {self.task} {self.method} split {self.split} seed {self.seed}"

    @property
    def slot(self) -> tuple[str, str, int, int]:
        """The run's place in its experiment's grid, whichever code or machine fills it."""
        return self.task, self.method, self.split, self.seed

    def path(self, results: Path) -> Path:
        folders = map(_folder_name, (self.experiment, self.task, self.method))
        return results.joinpath(*folders, f"split{self.split}-seed{self.seed}-{self.key}.npz")


@dataclass(frozen=True)
class Record:
    """A finished run. Values are in the task's own units and direction."""

    id: RunId
    settings: dict[str, Any]  # the shared ones and the method's own
    task: dict[str, Any]  # minimize, optimum, source, count, hash
    environment: dict[str, Any]  # device, hardware, versions
    finished: float  # Unix time
    seconds: float
    kinds: list[str]  # a call each; the first, "initial", is the best initial point
    values: np.ndarray  # (budget + 1,), NaN for a failed call
    rounds: list[dict[str, Any]]  # {"call": calls spent before the round, "numbers": {name: float}}
    probes: dict[str, np.ndarray]  # "ROUND/NAME": (n,) true values of the images that the method noted
    images: dict[str, np.ndarray]  # "best", "reference" or "ROUND/NAME": uint8 (n, C, H, W)

    @property
    def regret(self) -> np.ndarray:
        return regret_of(self.values, self.task["optimum"], self.task["minimize"])


@dataclass(frozen=True)
class Plan:
    """What a sweep set out to run. It tells a report what is missing, and what was asked for last."""

    started: float  # Unix time
    runs: list[RunId]


def regret_of(values: np.ndarray, optimum: float, minimize: bool) -> np.ndarray:
    """After each call, the gap between the optimum and the best value so far."""
    return np.fmin.accumulate(values - optimum if minimize else optimum - values)


def digest(*parts: Any) -> str:
    """A short hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def write_record(record: Record, results: Path) -> None:
    header: dict[str, Any] = vars(record) | {"id": asdict(record.id)}
    arrays = {"values": header.pop("values")}
    for group in ("probes", "images"):
        arrays |= {f"{group}/{name}": array for name, array in header.pop(group).items()}
    write_archive(record.id.path(results), RUN_FORMAT, header, arrays)


def read_record(path: Path) -> Record:
    header, arrays = read_archive(path, RUN_FORMAT)
    del header["format"]
    for group in ("probes/", "images/"):
        members = {name.removeprefix(group): array for name, array in arrays.items() if name.startswith(group)}
        header[group.rstrip("/")] = members
    try:
        return Record(id=RunId(**header.pop("id")), values=arrays["values"], **header)
    except (KeyError, TypeError) as error:
        raise DamagedFile(f"{path} is not a run's result ({error})") from error


def write_plan(runs: Sequence[RunId], results: Path) -> None:
    plan = {"format": PLAN_FORMAT, "started": time.time(), "runs": [asdict(run) for run in runs]}
    name = f"plan-{digest(sorted(str(run.path(Path())) for run in runs))}.json"
    write_atomically(results / name, json.dumps(plan).encode())


def read_plan(path: Path) -> Plan:
    try:
        plan = json.loads(path.read_bytes())
        if plan["format"] <= PLAN_FORMAT:
            return Plan(plan["started"], [RunId(**run) for run in plan["runs"]])
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedFile(f"{path} is damaged ({error})") from error
    raise NewerFormat(f"{path} has format {plan['format']}, newer than this release. Upgrade latentbench")


def _folder_name(name: str) -> str:
    # A plug-in's name may hold anything, and an experiment's may be longer than a file system allows.
    quoted = quote(name, safe="+=,")
    return quoted if len(quoted) <= 100 and quoted.strip(".") else f"{quoted[:80]}-{digest(name)}"

"""Made-up records for the tests. No number here is a result."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.frames import to_results
from benchmark.selection import Found, select
from benchmark.store import Plan, Record, RunId, write_record
from reports.results import Results

AWKWARD_NAMES = ["_hidden", "NA", "=1+1", r"$\nonsense{$", "<script>alert(1)</script>", "../a|b_&%#\n[x]"]


def record(
    task: str = "mnist-norm",
    method: str = "baseline",
    split: int = 0,
    seed: int = 0,
    final: float = 5.0,
    experiment: str = "standard",
    basis: str = "basis1",
    version: str = "version1",
    key: str = "",
    source: str = "made-up",
    **fields: Any,
) -> Record:
    """A minimised run of two calls, whose final and mean regret are both `final`."""
    plain = Record(
        id=RunId(experiment, task, method, split, seed, basis, version, key or basis + version),
        settings={"budget": 2},
        task={"minimize": True, "optimum": 0.0, "source": source, "count": 10, "hash": "0"},
        environment={"device": "cpu", "hardware": "an abacus", "versions": {"torch": "0.1"}},
        finished=100.0,
        seconds=2.0,
        kinds=["initial", "query", "query"],
        values=np.array([final + 1, final, final + 2]),
        rounds=[],
        probes={},
        images={},
    )
    return replace(plain, **fields)


def grid(method: str, finals: Sequence[float], seeds: int = 3, **options: Any) -> list[Record]:
    """A split for each of `finals`, with equal seeds."""
    return [
        record(method=method, split=split, seed=seed, final=final, **options)
        for split, final in enumerate(finals)
        for seed in range(seeds)
    ]


def with_everything(plain: Record, channels: int = 1) -> Record:
    """Add three rounds of picks, learned numbers, probes and images."""
    random = np.random.default_rng([plain.id.split, plain.id.seed])
    numbers = {"picked/translate": 0.25, "picked/rotate": 0.75, "pool/translate": 0.9, "pool/rotate": 0.1}
    counts = {"best": 1, "reference": 1, "0/top": 8, "1/top": 3, "2/top": 8}
    return replace(
        plain,
        rounds=[{"call": index, "numbers": numbers | {"learned/shift": index}} for index in range(3)],
        probes={f"{i}/{name}": random.uniform(5, 9, 6) for i in range(3) for name in ("highest", "lowest")},
        images={name: random.integers(0, 256, (n, channels, 8, 6), np.uint8) for name, n in counts.items()},
    )


def results_of(records: list[Record], planned: Iterable[Record] = ()) -> Results:
    found = Found(records, [Plan(0.0, [each.id for each in planned])])
    return to_results(select(found, records[0].id.experiment))


def save(records: Iterable[Record], folder: Path) -> Path:
    for each in records:
        write_record(each, folder)
    return folder

"""Turns what the user asked for into a list of runs, each with its cache key."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from torch import Tensor

from baselines.augmentations import kind_names
from benchmark.cache import cached_array
from benchmark.catalogue import Catalogue
from benchmark.driver import Recipe
from benchmark.errors import UsageError, match_name
from benchmark.isolation import derive_seed
from benchmark.jobs import runner_code
from benchmark.settings import (
    PRESETS,
    check_changes,
    experiment_name,
    known_fields,
    method_settings,
    select,
    shared_settings,
)
from benchmark.store import RunId, digest
from benchmark.user_code import describe
from reports.results import CONTROLS, PAPER_METHODS, PAPER_TASKS
from tasks import DataError, DataMissing, Task, TaskContext

OTHER_REFERENCES = (234, 1234, 2234, 3234)
GRIDS = {
    "paper": "the paper's three tasks and six methods, and those of --plugin files",
    "leaderboard": "every method on every task; the controls on mnist-norm alone",
    "robustness": "the paper's methods on mnist-norm with four other references, one seed each",
}
MAX_RUNS = 100_000


@dataclass(frozen=True)
class Request:
    """The flags of `latentbench run` that say which runs are wanted."""

    preset: str = "standard"
    grid: str = "paper"
    tasks: Sequence[str] = ()
    methods: Sequence[str] = ()
    splits: int | None = None
    seeds: int | None = None
    first_split: int = 0
    changes: dict[str, Any] = field(default_factory=dict)
    celeba: Path | None = None


@dataclass(frozen=True)
class Cell:
    """One run of the grid."""

    id: RunId
    task: Task
    initial: Tensor  # (n, C, H, W)
    recipe: Recipe
    settings: dict[str, Any]  # the shared ones and the method's own


class Grid:
    """Checks the whole request when it is made, so that a mistake is refused before any work starts."""

    def __init__(self, request: Request, catalogue: Catalogue) -> None:
        self._request, self._catalogue = request, catalogue
        self._code_hash = cache(catalogue.code_hash)
        self._preset = match_name(request.preset, PRESETS, "preset")
        grid = match_name(request.grid, GRIDS, "grid")
        pairs = _choose_pairs(grid, request, catalogue)
        changes = check_changes(request.changes, known_fields(catalogue.methods.values()), catalogue.augmentations)
        if unread := set(changes) - set(known_fields(catalogue.methods[method] for _, method in pairs)):
            raise UsageError(f"none of the methods to run has the setting {min(unread)}. Remove it, or add its method.")
        robustness, preset = grid == "robustness", PRESETS[self._preset]
        if robustness and "reference" in changes:
            raise UsageError("the robustness grid chooses the references. Remove the setting reference.")
        variants = [changes | {"reference": row} for row in OTHER_REFERENCES] if robustness else [changes]
        splits = range(request.first_split, request.first_split + (request.splits or preset.splits))
        seeds = range(request.seeds or (1 if robustness else preset.seeds))
        if (count := len(variants) * len(pairs) * (splits.stop - splits.start) * seeds.stop) > MAX_RUNS:
            raise UsageError(f"that is {count} runs; a sweep takes at most {MAX_RUNS}. Lower --splits or --seeds.")

        self.left_out: dict[str, str] = {}  # task -> why
        self._splits, self._seeds = splits, seeds
        self._parts = []
        for variant, name in itertools.product(variants, dict(pairs)):
            shared = shared_settings(self._preset, variant)
            methods = {
                method: method_settings(method, catalogue.methods[method], variant | shared)
                for task, method in pairs
                if task == name
            }
            if loaded := self._load_task(name, shared):
                self._parts.append((experiment_name(self._preset, variant), shared, name, *loaded, methods))

    def cells(self, platform: dict[str, Any]) -> list[Cell]:
        """Ordered by split and seed, so that a half-finished sweep already compares all methods."""
        cells, kinds = [], self._catalogue.augmentations
        for experiment, shared, name, task, initial, methods in self._parts:
            basis = self._basis(name, task, shared)
            for method, settings in methods.items():
                code = (runner_code(), self._code_hash("tasks", name), self._code_hash("methods", method))
                factory, version = self._catalogue.methods[method], digest(basis, code, asdict(settings))
                for split, seed in itertools.product(self._splits, self._seeds):
                    # The split is in the seed too: splits count as independent, so they must not share draws.
                    recipe = Recipe(factory, settings, kinds, derive_seed(split, seed), task.minimize)
                    key = digest(version, split, recipe.seed, platform)
                    run = RunId(experiment, name, method, split, seed, basis, version, key)
                    cells.append(Cell(run, task, initial[split], recipe, shared | asdict(settings)))
        return sorted(cells, key=lambda cell: (cell.id.split, cell.id.seed))

    def _load_task(self, name: str, shared: dict[str, Any]) -> tuple[Task, dict[int, Tensor]] | None:
        """The task, and each split's initial images."""
        context = TaskContext(**select(TaskContext, shared), celeba=self._request.celeba, cached=cached_array)
        try:
            task = self._catalogue.tasks[name](context)
            return task, {split: task.initial_images(split, context.initial) for split in self._splits}
        except DataError as error:
            if self._request.tasks or not isinstance(error, DataMissing):
                raise UsageError(f"{name}: {error}") from error
            self.left_out[name] = str(error)
            return None
        except Exception as error:
            if not self._catalogue.is_plugin("tasks", name):
                raise
            raise UsageError(f"building the task {name} failed: {describe(error)}") from error

    def _basis(self, name: str, task: Task, shared: dict[str, Any]) -> str:
        # Tests pin our own objectives and augmentations. For a plug-in's, only its source says what it is.
        used = [("tasks", name), *(("augmentations", kind) for kind in kind_names(shared["augmentations"]))]
        plugins = [self._code_hash(*entry) for entry in used if self._catalogue.is_plugin(*entry)]
        return digest(name, task.hash, task.minimize, float(task.optimum), shared, plugins)


def _choose_pairs(grid: str, request: Request, catalogue: Catalogue) -> list[tuple[str, str]]:
    """The (task, method) pairs. Names that the user gives replace the grid's own."""
    tasks = [match_name(name, catalogue.tasks, "task") for name in request.tasks]
    methods = [match_name(name, catalogue.methods, "method") for name in request.methods]
    usual_tasks = {
        "paper": [*PAPER_TASKS, *catalogue.from_files("tasks")],
        "leaderboard": list(catalogue.tasks),
        "robustness": ["mnist-norm"],
    }[grid]
    usual_methods = catalogue.methods if grid == "leaderboard" else [*PAPER_METHODS, *catalogue.from_files("methods")]
    pairs = dict.fromkeys(itertools.product(tasks or usual_tasks, methods or usual_methods))
    return [(task, method) for task, method in pairs if methods or method not in CONTROLS or task == "mnist-norm"]

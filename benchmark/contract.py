"""The contract test, for the authors of methods and tasks. Ours run it over everything that is registered."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from baselines import AUGMENTATIONS, Method
from benchmark.driver import ContractError, Recipe
from benchmark.environment import choose_device
from benchmark.run import pretrained_weights, run
from benchmark.settings import PRESETS, check_changes, known_fields, method_settings
from benchmark.store import regret_of
from tasks import TASKS, Task, TaskContext

__all__ = ["ContractError", "check_contract"]


def check_contract(method: type[Method], task: Task | None = None, device: str = "cpu", **settings: Any) -> None:
    """Run `method` twice on `task` (by default mnist-norm) at the smoke preset, changed by `settings`.

    Raises ContractError unless the budget is spent exactly, the images have the right shape and range, the seed
    fixes the trace, the regret never rises or goes below zero, and a failed call is survived.
    """
    task = task or TASKS["mnist-norm"](TaskContext())
    values = PRESETS["smoke"].settings | check_changes(settings, known_fields([method]), AUGMENTATIONS)
    recipe = Recipe(method, method_settings(method.__name__, method, values), AUGMENTATIONS, 0, task.minimize)
    where, budget = choose_device(device), recipe.settings.budget
    initial = task.initial_images(0, values["initial"])
    _require(torch.equal(initial, task.initial_images(0, len(initial))), "a split must always give the same images")
    weights = pretrained_weights(task.pool, recipe.settings, where)

    counts: list[int] = []
    first, second = (
        run(recipe, _Watched(task.objective, report), initial, weights, where)
        for report in (counts.append, lambda count: None)
    )
    diagnostics = sum(map(len, first.probes.values()))
    _require(sum(counts) == len(initial) + budget + diagnostics, f"exactly {budget} calls must be spent")
    _require(
        np.array_equal(first.values, second.values, equal_nan=True) and first.kinds == second.kinds,
        "the same seed must give the same trace: draw from self.rng, and keep no state outside the object",
    )
    regret = regret_of(first.values, task.optimum, task.minimize)
    _require(bool((np.diff(regret) <= 0).all()), "the regret must never rise")
    _require(regret[-1] >= -1e-9, f"a value passed the task's optimum of {task.optimum}")
    # The run itself raises if the method does, or proposes NaN pixels, after it is told NaN.
    run(recipe, _Watched(task.objective, lambda count: None, fail_at=2), initial, weights, where)


class _Watched(nn.Module):
    """The objective, which reports the size of each batch and gives NaN for batch number `fail_at`."""

    def __init__(self, objective: Callable[[Tensor], Tensor], report: Callable[[int], None], fail_at: int = 0) -> None:
        super().__init__()
        self.objective, self.report, self.until_failure = objective, report, fail_at

    def forward(self, images: Tensor) -> Tensor:
        self.report(len(images))
        self.until_failure -= 1
        values = self.objective(images)
        return values * np.nan if self.until_failure == 0 else values


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise ContractError(rule)

"""The two jobs of a sweep: pre-training a VAE, and one run. Only this file calls a task's objective."""

import copy
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from baselines.method import Notes
from baselines.settings import MethodSettings
from baselines.training import Progress, pretrain
from benchmark.driver import ContractError, Driver, Recipe
from benchmark.isolation import isolated
from tasks.task import Objective


@dataclass
class Trace:
    """What a run produced. `store.Record` explains the fields."""

    kinds: list[str]
    values: np.ndarray
    seconds: float = 0.0
    rounds: list[dict[str, Any]] = field(default_factory=list)
    probes: dict[str, np.ndarray] = field(default_factory=dict)
    images: dict[str, np.ndarray] = field(default_factory=dict)


def pretrained_weights(
    pool: Tensor, settings: MethodSettings, device: torch.device, progress: Progress = iter
) -> dict[str, np.ndarray]:
    with isolated(0, device):
        return pretrain(pool, settings, device, progress).weights()


def run(
    recipe: Recipe, objective: Objective, initial: Tensor, weights: dict[str, np.ndarray], device: torch.device
) -> Trace:
    """Spend the budget, starting from the images `initial` (n, C, H, W) and the VAE's `weights`."""
    started = time.perf_counter()
    sign, budget = (-1 if recipe.minimize else 1), recipe.settings.budget
    if isinstance(objective, nn.Module):
        objective = copy.deepcopy(objective).to(device)
    with isolated(recipe.seed, device):
        values = _evaluate(objective, initial.to(device))
        usable = np.isfinite(values)
        if not usable.any():
            raise ContractError("the objective gave NaN or infinity for every initial image")
        initial, values = initial[torch.from_numpy(usable)], values[usable]
        driver = Driver(recipe, initial, values, weights, device)
        first = int(np.argmax(sign * values))
        best_image, best_value = initial[first], values[first]
        trace = Trace(["initial"], np.full(budget + 1, best_value))
        for call in range(1, budget + 1):
            proposal = driver.ask()
            trace.values[call] = value = _evaluate(objective, proposal.image[None].to(device))[0]
            trace.kinds.append(proposal.kind)
            if sign * value > sign * best_value:
                best_image, best_value = proposal.image, value
            if notes := driver.tell(float(value)):
                _keep_notes(trace, notes, objective, recipe.settings.retrain_every)
        if not driver.at_end_of_round:
            _keep_notes(trace, driver.method.notes(), objective, recipe.settings.retrain_every)
        trace.images["best"] = as_bytes(best_image[None])
    trace.seconds = time.perf_counter() - started
    return trace


def as_bytes(images: Tensor) -> np.ndarray:
    return (images.detach() * 255).round().byte().cpu().numpy()


@torch.no_grad()
def _evaluate(objective: Objective, images: Tensor) -> np.ndarray:
    """(n, C, H, W) -> (n,), NaN where the objective failed. It gets a copy, which it may change."""
    values = torch.as_tensor(objective(images.clone()), dtype=torch.float64, device="cpu").numpy()
    if values.shape != (len(images),):
        raise ContractError(f"the objective gave shape {values.shape} for {len(images)} images, not one value each")
    return np.where(np.isfinite(values), values, np.nan)


def _keep_notes(trace: Trace, notes: Notes, objective: Objective, round_length: int) -> None:
    index = len(trace.rounds)
    trace.rounds.append(
        {"call": index * round_length, "numbers": {name: float(x) for name, x in notes.numbers.items()}}
    )
    trace.probes |= {f"{index}/{name}": _evaluate(objective, x).astype(np.float32) for name, x in notes.probes.items()}
    trace.images |= {f"{index}/{name}": as_bytes(images) for name, images in notes.images.items()}

"""`latentbench optimize`"""

import hashlib
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import Tensor
from tqdm import tqdm

from baselines.training import TrainingDiverged
from benchmark.catalogue import Catalogue
from benchmark.driver import ContractError
from benchmark.environment import choose_device
from benchmark.errors import UsageError, match_name
from benchmark.experiment.image_set import read_image_set
from benchmark.experiment.journal import Entry, Journal
from benchmark.experiment.objective import load_objective, measure
from benchmark.experiment.outputs import favoured_augmentations, write_best, write_history, write_progress
from benchmark.experiment.scores import read_scores
from benchmark.files import DamagedFile
from benchmark.optimizer import Optimizer
from benchmark.settings import SHARED, check_changes, method_fields, method_settings

MAX_FAILURES_IN_A_ROW = 10


class ObjectiveKeepsFailing(RuntimeError):
    pass


def optimize_command(flags: Namespace) -> int:
    # An objective may change the working folder.
    flags.out, flags.images = flags.out.resolve(), flags.images.resolve()
    flags.scores, flags.plugin = flags.scores and flags.scores.resolve(), [path.resolve() for path in flags.plugin]
    experiment = Experiment(flags)
    flags.out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(flags.out / ".lock", timeout=0):
            experiment.run()
    except Timeout as error:
        raise UsageError(
            f"another `latentbench optimize` is using {flags.out}. Wait, or choose a new --out."
        ) from error
    except (ObjectiveKeepsFailing, ContractError, TrainingDiverged) as error:
        print(f"latentbench: {error}", file=sys.stderr)
        return 1
    return 0


class Experiment:
    """Checks all its inputs when it is made, before the first expensive call."""

    def __init__(self, flags: Namespace) -> None:
        self.flags = flags
        if flags.out.is_file():
            raise UsageError(f"--out {flags.out} is a file. Give a folder.")
        if flags.out.is_relative_to(flags.images):
            raise UsageError(f"--out is inside {flags.images}, where its pictures would pass for your images. Move it.")
        choose_device(flags.device)
        catalogue = Catalogue(flags.plugin)
        self.method = match_name(flags.method, catalogue.methods, "method")
        factory = catalogue.methods[self.method]
        known = method_fields(factory) | {"initial": SHARED["initial"]}
        changes = dict(flags.set) | ({"budget": flags.budget} if flags.budget else {})
        self.settings = check_changes(changes, known, catalogue.augmentations)
        if flags.scores and "initial" in self.settings:
            raise UsageError("with --scores, the scored images are the initial ones. Remove the setting initial.")
        self.budget = method_settings(self.method, factory, self.settings).budget
        self.objective: Callable[[Tensor], Any] = load_objective(flags.objective)
        self.set = read_image_set(flags.images, flags.size)
        count = len(self.set.names)
        self.values = read_scores(flags.scores, self.set.names) if flags.scores else np.full(count, np.nan)
        initial = 0 if flags.scores else self.settings.get("initial", SHARED["initial"].default)
        self.to_measure = sorted(np.random.default_rng(flags.seed).permutation(count)[:initial])
        self.failures_in_a_row = 0

    def run(self) -> None:
        self.journal = Journal(self.flags.out, self._identity())
        self._announce()
        scored = [
            Entry("initial", self.set.names[row], self.set.images[row], self.values[row])
            for row in np.flatnonzero(np.isfinite(self.values))
        ]
        optimizer = None
        try:
            self._measure_initial_images()
            optimizer = self._optimizer()
            self._spend_budget(optimizer)
        finally:
            write_history([*scored, *self.journal.entries], self.flags.minimize, self.flags.out)
            if optimizer:
                write_best(optimizer, self.flags.out)
        optimizer.save(self.journal.optimizer_path)
        write_progress(optimizer, self.flags.out)
        _check_some_call_worked(self.journal.entries[len(self.to_measure) :])
        print(f"Best value {optimizer.best[1]:.6g}, from {optimizer.history['value'][0]:.6g} at the start.")
        if errors := [entry.error for entry in self.journal.entries if entry.failed]:
            print(f"Failed calls: {len(errors)}. The last: {errors[-1]}")
        print(favoured_augmentations(optimizer.rounds))
        print(f"See best.png, history.csv, progress.png and rounds.csv in {self.flags.out}.")

    def _identity(self) -> dict[str, Any]:
        """What a resumed experiment must share with the stored one. Its budget and the objective's code may change."""
        return {
            "images": hashlib.sha256(self.set.images.numpy().data).hexdigest(),
            "scores": hashlib.sha256(self.values.data).hexdigest(),
            "objective": Path(self.flags.objective).name,
            "method": self.method,
            "direction": "minimize" if self.flags.minimize else "maximize",
            "seed": self.flags.seed,
            "settings": {key: value for key, value in self.settings.items() if key != "budget"},
        }

    def _announce(self) -> None:
        count, channels, height, width = self.set.images.shape
        resized = f" ({self.set.resized} cropped and resized to that)" if self.set.resized else ""
        print(
            f"{count} {'grey' if channels == 1 else 'colour'} images of {width} x {height}{resized}; "
            f"{np.isfinite(self.values).sum()} have a score."
        )
        if (brightest := float(self.set.images.max())) < 0.25:
            print(f"The brightest pixel is only {brightest:.3f} of white. Rescaled images would train a better VAE.")
        stored, initial = len(self.journal.entries), len(self.to_measure)
        if stored:
            print(f"Resuming after {stored} stored calls.")
        print(
            f"About to spend {max(initial - stored, 0)} calls on initial images, "
            f"then {max(self.budget - max(stored - initial, 0), 0)} on new ones.",
            flush=True,
        )

    def _measure_initial_images(self) -> None:
        waiting = self.to_measure[len(self.journal.entries) :]
        for row in tqdm(waiting, "Initial images", unit="call", disable=not waiting):
            self._call("initial", self.set.names[row], self.set.images[row])
        self.values[self.to_measure] = [entry.value for entry in self.journal.entries[: len(self.to_measure)]]
        _check_some_call_worked(self.journal.entries[: len(self.to_measure)])

    def _optimizer(self) -> Optimizer:
        """The saved one if there is one, for its pre-trained VAE; brought up to date from the journal."""
        flags, path = self.flags, self.journal.optimizer_path
        options: dict[str, Any] = {"device": flags.device, "plugins": flags.plugin}
        calls = self.journal.entries[len(self.to_measure) :]
        optimizer = _load_if_usable(path, len(calls), options)
        if optimizer is None:
            labelled = torch.from_numpy(np.isfinite(self.values))
            options |= {key: value for key, value in self.settings.items() if key != "initial"}
            images, values = self.set.images, self.values[labelled.numpy()]
            optimizer = Optimizer(
                images[labelled], values, self.method, images[~labelled], flags.minimize, flags.seed, **options
            )
            optimizer.save(path)
        optimizer.budget = self.budget
        for entry in calls[len(optimizer.history) - 1 :]:
            optimizer.tell(entry.image, entry.value)
        return optimizer

    def _spend_budget(self, optimizer: Optimizer) -> None:
        spent = len(optimizer.history) - 1
        waiting = range(spent, self.budget)
        with tqdm(waiting, "Optimising", self.budget, unit="call", initial=spent, disable=not waiting) as bar:
            for _ in bar:
                proposal = optimizer.proposal()
                optimizer.tell(proposal.image, self._call(proposal.kind, "", proposal.image))
                bar.set_postfix(best=optimizer.best[1], refresh=False)

    def _call(self, kind: str, name: str, image: Tensor) -> float:
        value, error = measure(self.objective, image)
        self.journal.append(Entry(kind, name, image, value, error))
        self.failures_in_a_row = self.failures_in_a_row + 1 if error else 0
        if self.failures_in_a_row == MAX_FAILURES_IN_A_ROW:
            raise ObjectiveKeepsFailing(
                f"stopped, because the objective failed {MAX_FAILURES_IN_A_ROW} times in a row: {error}\n"
                "Mend it and run the same command again."
            )
        return value


def _check_some_call_worked(entries: Sequence[Entry]) -> None:
    if entries and all(entry.failed for entry in entries):
        images = "initial" if entries[0].kind == "initial" else "new"
        raise ObjectiveKeepsFailing(f"the objective failed on every {images} image: {entries[-1].error}")


def _load_if_usable(path: Path, stored_calls: int, options: dict[str, Any]) -> Optimizer | None:
    try:
        optimizer = Optimizer.load(path, **options)
    except FileNotFoundError:
        return None
    except DamagedFile as error:
        print(f"{error}. It will be made again from the stored calls.", file=sys.stderr)
        return None
    if len(optimizer.history) - 1 > stored_calls:
        raise UsageError(f"{path} has calls that the folder calls lacks. Move it away to go on without them.")
    return optimizer

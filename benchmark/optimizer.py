"""Ask and tell on your own images and measurements, through the loop that the benchmark measures."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from baselines.method import Proposal
from benchmark.catalogue import Catalogue
from benchmark.driver import Driver, Recipe
from benchmark.environment import choose_device
from benchmark.errors import UsageError, match_name
from benchmark.files import DamagedFile, read_archive, write_archive
from benchmark.images import as_array, as_images, check_limits
from benchmark.isolation import derive_seed, isolated
from benchmark.run import pretrained_weights
from benchmark.scaling import MAX_PARENTS, scaled_defaults, starting_rows
from benchmark.settings import SHARED, check_changes, method_fields, method_settings

OPTIMIZER_FORMAT = 1
PathArgument = str | PathLike[str]


@dataclass(frozen=True)
class Call:
    image: Tensor  # (C, H, W)
    value: float  # NaN if the call failed
    kind: str


class Optimizer:
    """Proposes images to measure, one at a time.

    `images` (N, C, H, W) or (N, H, W) have the measured `values` (N,); `unlabelled` images only train the VAE.
    Further keywords are the settings that `latentbench list` shows. `plugins` are files that add methods.
    """

    _pending: Proposal | None  # asked for, and not yet told

    def __init__(
        self,
        images: Any,
        values: Any,
        method: str = "gp_lcb",
        unlabelled: Any = None,
        minimize: bool = False,
        seed: int = 0,
        *,
        device: str = "auto",
        plugins: Iterable[PathArgument] = (),
        **settings: Any,
    ) -> None:
        labelled = as_images(images, "images")
        measured = _as_values(values, len(labelled))
        pool = _joined(labelled, unlabelled)
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise UsageError(f"seed must be a whole number, at least 0, not {seed!r}.")
        rows = starting_rows(-measured if minimize else measured)
        self._images, self._values = labelled[torch.from_numpy(rows)], measured[rows]
        self._configure(
            method, settings, scaled_defaults(len(rows), len(pool)), bool(minimize), int(seed), device, plugins
        )
        bar = partial(tqdm, desc="Pre-training the VAE", delay=2, leave=False)
        self._weights = pretrained_weights(pool, self._recipe.settings, self._device, bar)

    def ask(self) -> Tensor:
        """The image `(C, H, W)` to measure next. It stays the same until `tell` is called."""
        return self.proposal().image

    def proposal(self) -> Proposal:
        """What `ask` gives, with its kind: "query" or "augmentation"."""
        if self._pending is None:
            if len(self._calls) >= self.budget:
                raise UsageError(f"the budget of {self.budget} calls is spent. To go on, raise the attribute `budget`.")
            self._pending = self._step(self._caught_up())
        return Proposal(self._pending.image.clone(), self._pending.kind)

    def tell(self, image: Any, value: float) -> None:
        """Record a measurement. NaN or infinity marks a failed call. `image` may differ from the one asked for."""
        told = as_images([image], "image")[0]
        if told.shape != self._images.shape[1:]:
            raise UsageError(f"image has shape {tuple(told.shape)}, not {tuple(self._images.shape[1:])}.")
        number = float(_as_values([value], 1)[0])
        self._calls.append(Call(told, number, self._pending.kind if self._pending else "query"))
        self._pending = None

    @property
    def best(self) -> tuple[Tensor, float]:
        """The best image `(C, H, W)` so far, initial ones included, and its value."""
        calls = [Call(self._images[0], float(self._values[0]), "initial"), *self._calls]
        measured = [call for call in calls if not math.isnan(call.value)]
        best = (min if self._recipe.minimize else max)(measured, key=lambda call: call.value)
        return best.image.clone(), best.value

    @property
    def history(self) -> pd.DataFrame:
        """`call`, `kind`, `value` and `best` so far. Call 0 is the best initial image; a failed call's value is NaN."""
        values = np.array([self._values[0], *(call.value for call in self._calls)])
        kinds = ["initial", *(call.kind for call in self._calls)]
        best = (np.fmin if self._recipe.minimize else np.fmax).accumulate(values)
        return pd.DataFrame({"call": range(len(values)), "kind": kinds, "value": values, "best": best})

    @property
    def rounds(self) -> pd.DataFrame:
        """What the method noted, a row for each round: `picked/KIND` is that augmentation's share of its picks."""
        driver = self._caught_up()
        unfinished = [] if driver.calls == 0 or driver.at_end_of_round else [driver.method.notes().numbers]
        return pd.DataFrame([*self._rounds, *unfinished]).rename_axis("round")

    def save(self, path: PathArgument) -> None:
        """Write everything to one file, atomically."""
        header = {
            "method": self.method,
            "settings": asdict(self._recipe.settings) | {"budget": np.asarray(self.budget).item()},
            "minimize": self._recipe.minimize,
            "seed": self._seed,
            "kinds": [call.kind for call in self._calls],
            "pending": self._pending and self._pending.kind,
        }
        told = [call.image for call in self._calls] + ([self._pending.image] if self._pending else [])
        arrays = {
            "images": torch.stack([*self._images, *told]).numpy(),
            "values": np.append(self._values, [call.value for call in self._calls]),
            **{f"vae/{name}": array for name, array in self._weights.items()},
        }
        write_archive(Path(path), OPTIMIZER_FORMAT, header, arrays)

    @classmethod
    def load(cls, path: PathArgument, *, device: str = "auto", plugins: Iterable[PathArgument] = ()) -> "Optimizer":
        """Open a saved optimiser. Its next `ask` first replays the stored calls to the method."""
        header, arrays = read_archive(Path(path), OPTIMIZER_FORMAT)
        if "pending" not in header:
            raise DamagedFile(f"{path} is not a saved Optimizer")
        self = cls.__new__(cls)
        # The attribute `budget` is free of the setting's limits, and must not keep a file from opening.
        budget = header["settings"]["budget"]
        settings = header["settings"] | {"budget": int(np.clip(budget, *SHARED["budget"].metadata["range"]))}
        self._configure(header["method"], settings, {}, header["minimize"], header["seed"], device, plugins)
        self.budget = budget
        images, values = torch.from_numpy(arrays.pop("images")), arrays.pop("values")
        count = len(values) - len(header["kinds"])
        self._images, self._values = images[:count], values[:count]
        self._calls = list(map(Call, images[count:], values[count:].tolist(), header["kinds"]))
        self._pending = header["pending"] and Proposal(images[-1], header["pending"])
        self._weights = {name.removeprefix("vae/"): array for name, array in arrays.items()}
        return self

    def _configure(
        self,
        method: str,
        settings: dict[str, Any],
        defaults: dict[str, Any],
        minimize: bool,
        seed: int,
        device: str,
        plugins: Iterable[PathArgument],
    ) -> None:
        catalogue = Catalogue(map(Path, [plugins] if isinstance(plugins, str | PathLike) else plugins))
        self.method = match_name(method, catalogue.methods, "method")
        factory = catalogue.methods[self.method]
        changes = check_changes(settings, method_fields(factory), catalogue.augmentations)
        chosen = method_settings(self.method, factory, defaults | changes)
        self.budget: int = chosen.budget  # may be raised at any time
        self._recipe = Recipe(factory, chosen, catalogue.augmentations, derive_seed(seed), minimize, MAX_PARENTS)
        self._seed, self._device = seed, choose_device(str(device))
        self._calls: list[Call] = []
        self._pending = None
        self._driver: Driver | None = None
        self._rounds: list[dict[str, float]] = []

    def _caught_up(self) -> Driver:
        """The method, once it has been told every call.

        The calls are the whole state: a method is deterministic, so replaying them rebuilds it. That is why any
        method can be saved, and why a saved file does not depend on a method's insides.
        """
        if self._driver is None:
            self._rounds = []
            with isolated(self._recipe.seed, self._device):
                self._driver = Driver(self._recipe, self._images, self._values, self._weights, self._device)
        driver = self._driver
        untold = self._calls[driver.calls :]
        for call in tqdm(untold, "Replaying the stored calls", delay=2, leave=False, disable=len(untold) < 2):
            self._step(driver, call)
        return driver

    def _step(self, driver: Driver, answer: Call | None = None) -> Proposal:
        """Ask the method, unless it has been asked, and tell it the `answer` if there is one."""
        # An error or Ctrl-C may leave the method half-way through a step. It is then rebuilt from the calls.
        self._driver = None
        with isolated(derive_seed(self._seed, driver.calls, 1), self._device):
            asked = driver.ask()
            proposal = Proposal(asked.image.cpu(), asked.kind)
        if answer:
            instead = None if torch.equal(answer.image, proposal.image) else answer.image.to(self._device)
            with isolated(derive_seed(self._seed, driver.calls, 2), self._device):
                if notes := driver.tell(answer.value, instead):
                    self._rounds.append(dict(notes.numbers))
            # Calls that were told without being asked for take their kind from the method.
            self._calls[driver.calls - 1] = replace(answer, kind=proposal.kind)
        self._driver = driver
        return proposal


def _as_values(values: Any, count: int) -> np.ndarray:
    try:
        array = as_array(values).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise UsageError(f"a value must be a number ({error})") from error
    if array.size != count:
        raise UsageError(f"there must be one value for each image, but there are {array.size} for {count}.")
    return np.where(np.isfinite(array), array, np.nan).ravel()


def _joined(labelled: Tensor, others: Any) -> Tensor:
    if others is None or not len(others):
        return labelled
    unlabelled = as_images(others, "unlabelled")
    if labelled.shape[1:] != unlabelled.shape[1:]:
        raise UsageError(f"images are {tuple(labelled.shape[1:])}, but unlabelled are {tuple(unlabelled.shape[1:])}.")
    check_limits(len(labelled) + len(unlabelled), *labelled.shape[1:])
    return torch.cat([labelled, unlabelled])

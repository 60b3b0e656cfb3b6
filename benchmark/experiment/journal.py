"""An experiment's folder: what the experiment is, and a file for each objective call, written as it is made."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmark.errors import UsageError
from benchmark.files import DamagedFile, read_archive, write_archive

JOURNAL_FORMAT = 1
HASHED = ("images", "scores")  # parts of an identity whose stored value would tell a person nothing


@dataclass(frozen=True)
class Entry:
    kind: str  # "initial", "query" or "augmentation"
    name: str  # of an initial image
    image: Tensor  # (C, H, W)
    value: float  # NaN if the call failed
    error: str = ""

    @property
    def failed(self) -> bool:
        return math.isnan(self.value)


class Journal:
    def __init__(self, folder: Path, identity: dict[str, Any]) -> None:
        """Opens the experiment in `folder`, which must be the one that `identity` describes, or starts it."""
        self._calls = folder / "calls"
        self.optimizer_path = folder / "optimizer.npz"
        self.entries = [self._read(number) for number in range(1, len(list(self._calls.glob("[0-9]*.npz"))) + 1)]
        about = folder / "experiment.npz"
        if any(not entry.failed for entry in self.entries):
            stored, _ = read_archive(about, JOURNAL_FORMAT)
            if changed := [key for key, value in json.loads(json.dumps(identity)).items() if stored.get(key) != value]:
                named = (key if key in HASHED else f"{key} ({json.dumps(stored.get(key))})" for key in changed)
                raise UsageError(
                    f"{folder} holds an experiment with other {' and '.join(named)}. "
                    "Repeat its command to resume it, or choose a new --out."
                )
        elif about.exists() or not any(path.exists() for path in (self._calls, self.optimizer_path)):
            with suppress(DamagedFile, FileNotFoundError):
                read_archive(about, JOURNAL_FORMAT)  # refuses a later release's, whose calls may be stored elsewhere
            # Nothing has been measured, so a mended objective gets a fresh start.
            for path in [self.optimizer_path, *map(self._path, range(len(self.entries), 0, -1))]:
                path.unlink(missing_ok=True)
            self.entries = []
            write_archive(about, JOURNAL_FORMAT, identity, {})
        else:
            raise UsageError(f"{folder} already has a calls or optimizer.npz of something else. Choose a new --out.")

    def append(self, entry: Entry) -> None:
        header = {
            "kind": entry.kind,
            "name": entry.name,
            "value": None if entry.failed else entry.value,
            "error": entry.error,
        }
        try:
            write_archive(self._path(len(self.entries) + 1), JOURNAL_FORMAT, header, {"image": entry.image.numpy()})
        except OSError as error:
            raise OSError(f"{error}. The call that could not be stored gave {entry.value!r}") from error
        self.entries.append(entry)

    def _read(self, number: int) -> Entry:
        try:
            header, arrays = read_archive(self._path(number), JOURNAL_FORMAT)
        except (DamagedFile, FileNotFoundError) as error:
            raise UsageError(
                f"{error}. Restore it, or move it and the later calls away to measure them again."
            ) from error
        value = math.nan if header["value"] is None else header["value"]
        return Entry(header["kind"], header["name"], torch.from_numpy(arrays["image"]), value, header["error"])

    def _path(self, number: int) -> Path:
        return self._calls / f"{number:05}.npz"

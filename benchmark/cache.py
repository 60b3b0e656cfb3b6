"""Prepared pools and pre-trained VAEs, kept between sweeps. Two sweeps that make the same entry write the same file."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmark.files import DamagedFile, cache_folder, read_archive, write_archive
from benchmark.store import digest

CACHE_FORMAT = 1


def read_cached(key: str) -> dict[str, np.ndarray] | None:
    try:
        return read_archive(_path(key), CACHE_FORMAT)[1]
    except FileNotFoundError:
        return None
    except DamagedFile as error:
        print(f"{error}. It will be made again.", file=sys.stderr)
        return None


def write_cached(key: str, arrays: dict[str, np.ndarray]) -> None:
    write_archive(_path(key), CACHE_FORMAT, {}, arrays)


def cached_array(key: str, make: Callable[[], np.ndarray]) -> np.ndarray:
    if (arrays := read_cached(key)) is None:
        write_cached(key, arrays := {"array": make()})
    return arrays["array"]


def _path(key: str) -> Path:
    return cache_folder() / f"{digest(key, CACHE_FORMAT)}.npz"

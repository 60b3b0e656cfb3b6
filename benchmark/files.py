"""Files that are either whole or absent, and that load without pickle."""

import io
import json
import os
import uuid
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.errors import UsageError


class DamagedFile(UsageError):
    """A file of ours that cannot be read back."""


class NewerFormat(UsageError):
    """A file that a later release wrote. It is not damaged, so it must be left alone."""


def cache_folder() -> Path:
    """Where prepared pools and pre-trained VAEs are kept. Anything in it can be made again."""
    return Path(os.environ.get("LATENTBENCH_CACHE") or Path.home() / ".cache" / "latentbench")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step. An OSError, such as a full disk, names `path`."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_archive(path: Path, version: int, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Write an `.npz` of `arrays` and a JSON `header`, which gains the key `format`."""
    text = json.dumps({"format": version, **header}).encode()
    members: dict[str, Any] = {"header": np.frombuffer(text, np.uint8), **arrays}
    content = io.BytesIO()
    np.savez_compressed(content, **members)
    write_atomically(path, content.getvalue())


def read_archive(path: Path, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and arrays of an archive of format `version` or older. The zip's checksums catch damage."""
    content = io.BytesIO(path.read_bytes())
    try:
        with np.lib.npyio.NpzFile(content, allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in archive.files}
        header = json.loads(arrays.pop("header").tobytes())
        found = int(header["format"])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError) as error:
        raise DamagedFile(f"{path} is damaged or not a latentbench file ({error})") from error
    if found > version:
        raise NewerFormat(f"{path} has format {found}; this release reads up to {version}. Upgrade latentbench")
    return header, arrays

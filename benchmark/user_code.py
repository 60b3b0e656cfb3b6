"""Importing a user's Python file."""

import hashlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from benchmark.errors import UsageError


def import_file(path: Path) -> ModuleType:
    path = path.resolve()
    name = f"latentbench_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise UsageError(f"{path} is not a Python file. Give the path of an existing .py file.")
    # Last, so that the file can import its neighbours and a neighbour called tasks.py cannot hide our package.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Not through the loader, whose bytecode cache misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise UsageError(f"importing {path} failed: {describe(error)}") from error
    return module


def describe(error: BaseException) -> str:
    """The error and where it was raised, on one line."""
    frames = traceback.extract_tb(error.__traceback__)
    what = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) or not frames:  # a SyntaxError names its own place
        return what
    return f"{what} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"

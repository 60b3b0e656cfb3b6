"""The user's objective, called so that its failures are data."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import Tensor

from benchmark.errors import UsageError, match_name
from benchmark.user_code import describe, import_file


def load_objective(specification: str) -> Callable[[Tensor], Any]:
    file, _, name = specification.rpartition(":")
    if not file or not name.isidentifier():
        raise UsageError(f"--objective must look like FILE.py:FUNCTION, not {specification!r}.")
    functions = {key: value for key, value in vars(import_file(Path(file).expanduser())).items() if callable(value)}
    return functions.get(name) or functions[match_name(name, functions, f"function in {file}")]


def measure(objective: Callable[[Tensor], Any], image: Tensor) -> tuple[float, str]:
    """The value of `image` (C, H, W), or NaN and what went wrong."""
    try:
        result = objective(image.clone())
    except (Exception, SystemExit) as error:
        return math.nan, describe(error)
    try:
        value = float(result.item() if hasattr(result, "item") else result)
    except (TypeError, ValueError, RuntimeError):
        return math.nan, f"it returned {result!r:.60}, not one number"
    return (value, "") if math.isfinite(value) else (math.nan, f"it returned {value}")

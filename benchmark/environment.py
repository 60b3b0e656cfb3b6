"""Where a run happens: the device, the hardware and the libraries."""

import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from benchmark import __version__
from benchmark.errors import UsageError

# The libraries whose version can change a trace.
LIBRARIES = ("torch", "torchvision", "numpy", "scipy", "botorch", "gpytorch")


def choose_device(request: str, slot: int = 0) -> torch.device:
    """Worker number `slot` gets the next GPU in turn."""
    if request not in ("auto", "cpu", "cuda"):
        raise UsageError(f"the device must be auto, cpu or cuda, not {request!r}.")
    if request != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", slot % torch.cuda.device_count())
    if request == "cuda":
        raise UsageError(f"device cuda was asked for, but torch {torch.__version__} finds no GPU. Use cpu or auto.")
    return torch.device("cpu")


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def describe_environment(device: torch.device) -> dict[str, Any]:
    gpu = f"{torch.cuda.get_device_name(device)}, " if device.type == "cuda" else ""
    versions = {"latentbench": __version__, "python": platform.python_version(), **library_versions()}
    return {"device": device.type, "hardware": gpu + processor_name(), "versions": versions}


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor() or platform.machine()

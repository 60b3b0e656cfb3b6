"""Settings, the grid runner, the results store, the command line and the public API."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmark.optimizer import Optimizer

__all__ = ["Optimizer"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and `report` never load torch.
    if name == "Optimizer":
        from benchmark.optimizer import Optimizer

        return Optimizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""The GP as stock BoTorch: the oracle for tests, the baseline for timings, and the way to another kernel."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from baselines.gp import GP, Box

with warnings.catch_warnings():
    # A dependency of BoTorch still calls torch.jit.script, which is nothing that our users can act on.
    warnings.filterwarnings("ignore", message=".*torch.jit.script")
    from botorch.acquisition import LogExpectedImprovement
    from botorch.exceptions import InputDataWarning
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from gpytorch.kernels import Kernel
    from gpytorch.mlls import ExactMarginalLogLikelihood

RESTARTS = 10
RAW_SAMPLES = 256


class BotorchGP(GP):
    """`kernel(d)` makes the GPyTorch kernel; without it, BoTorch's default is used."""

    # GPyTorch builds the test-by-test kernel, so time and memory grow with the square of this.
    chunk = 256

    def __init__(self, kernel: Callable[[int], Kernel] | None = None, device: str | torch.device = "cpu") -> None:
        self.kernel = kernel
        self.device = torch.device(device)

    @property
    def lengthscales(self) -> np.ndarray:
        kernel = next(part for part in self.model.covar_module.modules() if getattr(part, "has_lengthscale", False))
        return np.broadcast_to(kernel.lengthscale.numpy(force=True).ravel(), self.points.shape[1])

    @torch.no_grad()
    def posterior(self, points: Tensor) -> tuple[Tensor, Tensor]:
        moments = points.new_empty(2, len(points), dtype=torch.float64)
        for chunk, out in zip(points.split(self.chunk), moments.split(self.chunk, dim=1), strict=True):
            posterior = self.model.posterior(chunk.to(self.device, torch.float64))
            out.copy_(torch.cat([posterior.mean, posterior.variance], dim=1).T)
        return moments[0], moments[1]

    def acquisition(self) -> LogExpectedImprovement:
        # A Python float would become float32.
        return LogExpectedImprovement(self.model, best_f=self._tensor(self.targets).max())

    def propose(self, box: Box, rng: np.random.Generator) -> np.ndarray:
        with self._seeded(int(rng.integers(2**63))):
            point, _ = optimize_acqf(self.acquisition(), self._tensor(np.stack(box)), 1, RESTARTS, RAW_SAMPLES)
        return point[0].numpy(force=True)

    def _fit(self) -> None:
        self.model = self._build()
        with self._seeded(0):
            fit_gpytorch_mll(ExactMarginalLogLikelihood(self.model.likelihood, self.model))

    def _extend(self) -> None:
        fitted, self.model = self.model, self._build()
        self.model.load_state_dict(fitted.state_dict())
        self.model.eval()

    def _build(self) -> SingleTaskGP:
        with warnings.catch_warnings():
            # Encodings may lie outside the box, and values may all be equal.
            warnings.simplefilter("ignore", InputDataWarning)
            return SingleTaskGP(
                self._tensor(self.points),
                self._tensor(self.targets)[:, None],
                covar_module=self.kernel(self.points.shape[1]) if self.kernel else None,
                outcome_transform=None,
            )

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float64, device=self.device)

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        """BoTorch draws restarts from torch's global generator, whatever seed it is given."""
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.default_generator.manual_seed(seed)
            yield

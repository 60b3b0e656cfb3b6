"""Pre-training and rank-weighted retraining of the VAE."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from baselines.settings import MethodSettings
from baselines.vae import VAE

# (sampled latents (batch, latent_dim), their rows in the training set (batch,)) -> a term added to the loss
Penalty = Callable[[Tensor, Tensor], Tensor]
Progress = Callable[[range], Iterable[int]]

PRETRAIN_BATCH = 128
# Draws go to the device this many steps at a time, which bounds their memory.
STEPS_PER_UPLOAD = 1000
# Adam's state and the libraries' workspaces must exist before a CUDA graph is captured.
STEPS_BEFORE_CAPTURE = 2


class TrainingDiverged(RuntimeError):
    pass


def rank_weights(values: np.ndarray, offset: float) -> np.ndarray:
    """1 / (offset + rank), normalised. Rank 0 is the highest value, and of tied values the earlier ranks first."""
    ranks = np.empty(len(values))
    ranks[np.argsort(-values, kind="stable")] = np.arange(len(values))
    weights = 1 / (offset + ranks)
    return weights / weights.sum()


def pretrain(pool: Tensor, settings: MethodSettings, device: torch.device, progress: Progress = iter) -> VAE:
    """A new VAE, trained without labels on `pool` (N, C, H, W). It does not depend on a run's seed."""
    _, channels, height, width = pool.shape
    vae = VAE((channels, height, width), settings.latent_dim, device)
    rng = np.random.default_rng(0)
    draws = rng.integers(len(pool), size=(settings.pretrain_steps, min(PRETRAIN_BATCH, len(pool))))
    train(vae, pool.to(device), draws, settings.learning_rate, rng, progress=progress)
    return vae


def train(
    vae: VAE,
    images: Tensor,
    draws: np.ndarray,
    learning_rate: float,
    rng: np.random.Generator,
    penalty: Penalty | None = None,
    progress: Progress = iter,
) -> None:
    """One step of a fresh Adam for each row of `draws` (steps, batch), which indexes `images` (N, C, H, W)."""
    device = images.device
    optimiser = torch.optim.Adam(vae.parameters(), learning_rate, fused=True, capturable=images.is_cuda)
    rows = torch.empty(draws.shape[1], dtype=torch.long, device=device)
    noise = torch.empty(draws.shape[1], vae.latent_dim, device=device)

    def step() -> None:
        optimiser.zero_grad()
        loss, latents = vae.loss(images.index_select(0, rows), noise)
        (loss + penalty(latents, rows) if penalty else loss).backward()
        optimiser.step()

    run_step: Callable[[], None] = step
    for index in progress(range(len(draws))):
        if (offset := index % STEPS_PER_UPLOAD) == 0:
            # Drawn on the host, so that a seed means the same batches and noise on every device.
            coming_rows = torch.from_numpy(draws[index : index + STEPS_PER_UPLOAD]).to(device)
            normals = rng.standard_normal((*coming_rows.shape, vae.latent_dim), np.float32)
            coming_noise = torch.from_numpy(normals).to(device)
        if images.is_cuda and index == STEPS_BEFORE_CAPTURE:
            run_step = _as_cuda_graph(step, device)
        rows.copy_(coming_rows[offset])
        noise.copy_(coming_noise[offset])
        run_step()
    optimiser.zero_grad()
    if not torch.stack([parameter.sum() for parameter in vae.parameters()]).isfinite().all():
        raise TrainingDiverged(f"the VAE's weights became NaN or infinite. Lower learning_rate={learning_rate}.")


def _as_cuda_graph(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """A step is many tiny kernels; replaying them as one graph saves launching each."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.device(device), torch.cuda.graph(graph):
        step()
    return graph.replay

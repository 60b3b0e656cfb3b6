"""Fixes the process-wide state that can change a trace, and puts the caller's back afterwards."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits


@contextmanager
def isolated(seed: int, device: torch.device) -> Iterator[None]:
    with ExitStack() as restore:
        # The number of threads changes the last bits of sums and Cholesky factors.
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        restore.enter_context(threadpool_limits(1, user_api="blas"))

        # Adam's moments decay into denormals, on which a CPU is slow. torch has no getter, so try one.
        restore.callback(torch.set_flush_denormal, sys.float_info.min / 2 == 0)
        torch.set_flush_denormal(True)

        restore.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        restore.enter_context(torch.inference_mode(False))
        restore.enter_context(torch.enable_grad())
        restore.enter_context(torch.autocast(device.type, enabled=False))
        if device.type == "cuda":
            restore.enter_context(torch.cuda.device(device))
            restore.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False))

        # Our own code uses private generators, but a plug-in may draw from the global ones.
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        restore.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.manual_seed(seed)
        yield


def derive_seed(*axes: int) -> int:
    """An independent 32-bit seed for each combination."""
    return int(np.random.SeedSequence(axes).generate_state(1)[0])

"""A task that takes milliseconds, and methods that misbehave while a file of some name exists in $TOY_SIGNALS."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import torch

from baselines import Loop
from tasks import Task


def toy(context):
    """Darken the image."""
    pool = torch.from_numpy(np.random.default_rng(0).random((40, 1, 8, 8), np.float32))
    return Task("toy", pool, lambda images: images.double().mean((1, 2, 3)), minimize=True, optimum=0.0)


class Troubled(Loop):
    """Fails, dies or hangs on request."""

    def tell(self, value):
        signals = Path(os.environ.get("TOY_SIGNALS", "."))
        if (signals / "raise").exists():
            raise RuntimeError("the instrument is unplugged")
        if (signals / "die").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        while (signals / "hang").exists():
            (signals / f"hanging-{os.getpid()}").touch()
            time.sleep(0.05)
        super().tell(value)


TASKS = {"toy": toy}
METHODS = {"troubled": Troubled}

"""Small inputs and helpers that several test files use."""

import os
import subprocess
import sys
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from baselines import AUGMENTATIONS, METHODS, Setup
from baselines.vae import VAE
from benchmark.jobs import Workers, execute, installed_code, platform_of
from benchmark.store import RUN_PATTERN, read_record

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "tests" / "samples"
TOY_PLUGIN = ROOT / "tests" / "samples" / "toy_plugin.py"
TINY = {"retrain_every": 3, "retrain_steps": 4, "pretrain_steps": 5, "latent_dim": 3, "keep": 20, "refit_every": 2}
CPU = torch.device("cpu")


def random_images(count, shape=(1, 8, 8), seed=0):
    return torch.from_numpy(np.random.default_rng(seed).random((count, *shape), np.float32))


def brightness(image):
    return float(image[..., :4, :].double().mean() - image[..., 4:, :].double().mean())


def write_images(folder, count, size=(12, 10), channels=3, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(0).integers(256, size=(count, size[1], size[0], channels), dtype=np.uint8)
    for index, image in enumerate(pixels):
        Image.fromarray(image.squeeze()).save(folder / f"{index:03}{suffix}")
    return pixels


def build_method(method, device=CPU, values=None, images=None, **changes):
    method = METHODS.get(method, method)
    images = random_images(6) if images is None else images
    values = np.asarray([brightness(image) for image in images] if values is None else values).astype(float)
    settings = method.Settings(**TINY | changes)
    vae = VAE(tuple(images.shape[1:]), settings.latent_dim, device)
    return method(Setup(images.to(device), values, vae, settings, 0, device, AUGMENTATIONS))


def drive(method, calls, objective=brightness):
    proposals = []
    for _ in range(calls):
        proposals.append(method.ask())
        method.tell(objective(proposals[-1].image))
    return proposals


def traces(results):
    records = map(read_record, Path(results).glob(RUN_PATTERN))
    return {record.id: record.values.tobytes() for record in records}


def start(*arguments, cwd, module="benchmark", env=None):
    """A real process, in a process group of its own, with its output in a file."""
    log = cwd / f"log-{time.monotonic_ns()}.txt"
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=cwd,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONPATH": paths} | (env or {}),
            start_new_session=True,
        )
    process.log = log
    return process


def finish(process):
    return process.wait(timeout=180), process.log.read_text()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


class InlineWorkers(Workers):
    """Pickles and runs jobs as real workers do, without the seconds that a new process takes to import torch."""

    def __init__(self, count, device_request):
        self.platform = platform_of(device_request)

    def close(self):
        pass

    def _capacity(self):
        return 1

    def _submit(self, job):
        future = Future()
        future.set_result(execute(job, self.platform, installed_code()))
        return future

    def _collect(self, future):
        return future.result()

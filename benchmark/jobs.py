"""What happens on a worker, and the interface of the two kinds of worker pool."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import cloudpickle
import torch

import baselines
import benchmark.run
import tasks
from benchmark.environment import choose_device, describe_environment, library_versions
from benchmark.sources import code_hash
from benchmark.user_code import describe

Job = Callable[[torch.device], Any]
Label = TypeVar("Label")


@dataclass(frozen=True)
class Done:
    result: Any
    environment: dict[str, Any]


@dataclass(frozen=True)
class Failed:
    reason: str
    traceback: str = ""


@cache
def installed_code() -> str:
    """The hash of all our code that a job may run, which a worker must share with the driver."""
    return code_hash(tasks, baselines, benchmark.run)


@cache
def runner_code() -> str:
    """The hash of the code that every run and every pre-training goes through."""
    return code_hash(benchmark.run)


def platform_of(device_request: str) -> dict[str, Any]:
    """What the cache key knows of the machine."""
    return {"device": choose_device(device_request).type, "versions": library_versions()}


def execute(job: bytes, platform: dict[str, Any], code: str, slot: int = 0) -> Done | Failed:
    """Runs on a worker. One that differs from what the cache key says must not contribute a result."""
    try:
        if code != installed_code():
            return Failed("the worker has other latentbench code than the driver. Install the same on both.")
        if platform != (own := platform_of(platform["device"])):
            return Failed(f"the worker has {own}, but the sweep runs on {platform}. Make the workers alike.")
        device = choose_device(platform["device"], slot)
        return Done(cloudpickle.loads(job)(device), describe_environment(device))
    except (Exception, SystemExit) as error:
        return Failed(describe(error), traceback.format_exc())


class Workers(ABC):
    platform: dict[str, Any]

    def outcomes(self, jobs: Iterable[tuple[Label, Job]]) -> Iterator[tuple[Label, Done | Failed]]:
        """In the order they finish. A job carries its data, so only a few are pickled at a time."""
        waiting = list(jobs)[::-1]
        running: dict[Future, Label] = {}
        while waiting or running:
            room = self._capacity() - len(running)
            for _ in range(min(room, len(waiting))):
                label, job = waiting.pop()
                try:
                    pickled = cloudpickle.dumps(job)
                except Exception as error:
                    yield label, Failed(f"it cannot be sent to a worker: {describe(error)}")
                    continue
                running[self._submit(pickled)] = label
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), self._collect(future)

    @abstractmethod
    def close(self) -> None:
        """Stop at once, abandoning whatever still runs."""

    @abstractmethod
    def _capacity(self) -> int: ...

    @abstractmethod
    def _submit(self, job: bytes) -> Future: ...

    @abstractmethod
    def _collect(self, future: Future) -> Done | Failed: ...

"""Worker processes on this machine. They are spawned, never forked, so CUDA is safe in them."""

import os
import re
import signal
import sys
import threading
import time
from concurrent.futures import Future

import joblib
import torch
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

from benchmark.jobs import Done, Failed, Workers, execute, installed_code, platform_of

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
GPU_BYTES_PER_WORKER = 3 * 2**30


class LocalWorkers(Workers):
    """Each worker has an executor of its own: in a shared one, a worker that dies aborts every job."""

    def __init__(self, count: int | None, device_request: str) -> None:
        self.platform = platform_of(device_request)
        self._code = installed_code()
        self._count = count or self._default_count()
        self._executors: dict[int, ProcessPoolExecutor] = {}
        self._slots: dict[Future, int] = {}

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)

    def _default_count(self) -> int:
        if self.platform["device"] == "cpu":
            return joblib.cpu_count()
        memory = sum(torch.cuda.get_device_properties(gpu).total_memory for gpu in range(torch.cuda.device_count()))
        return max(1, min(joblib.cpu_count(), memory // GPU_BYTES_PER_WORKER))

    def _capacity(self) -> int:
        return self._count

    def _submit(self, job: bytes) -> Future:
        slot = min(set(range(len(self._slots) + 1)) - set(self._slots.values()))
        if slot not in self._executors:
            self._start(slot)
        try:
            future = self._executors[slot].submit(execute, job, self.platform, self._code, slot)
        except BrokenProcessPool:  # it died while it had no job
            del self._executors[slot]
            return self._submit(job)
        self._slots[future] = slot
        return future

    def _start(self, slot: int) -> None:
        executor = self._executors[slot] = ProcessPoolExecutor(
            1, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD
        )
        # The first job starts the process, which inherits this: Ctrl-C is for the driver alone to act on.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            executor.submit(int)
        finally:
            signal.signal(signal.SIGINT, handler)

    def _collect(self, future: Future) -> Done | Failed:
        slot = self._slots.pop(future)
        try:
            return future.result()
        except BrokenProcessPool as error:
            del self._executors[slot]
            cause = "".join(re.findall(r"\{(.+?)\}", str(error))[:1]) or "cause unknown"
            return Failed(f"worker {slot} died ({cause}). If memory ran out, lower --jobs.", str(error))


def _serve(driver: int) -> None:
    """Exit when the driver does, even if that was by `kill -9`."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # loky takes 300 MB of growth, such as starting CUDA, for a leak, and would replace the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    threading.Thread(target=watch, daemon=True).start()

"""Workers behind a Dask scheduler. Jobs carry their data and return their results, so no files are shared."""

import sys
from concurrent.futures import CancelledError, Future

from tqdm import tqdm

from benchmark.errors import UsageError
from benchmark.jobs import Done, Failed, Workers, execute, installed_code, platform_of

try:
    import dask
    from distributed import Client, KilledWorker
except ImportError as error:
    raise UsageError("--scheduler needs Dask. Install it: pip install 'dask[distributed]'") from error

CONNECT_SECONDS = 10


class DaskWorkers(Workers):
    def __init__(self, address: str, device_request: str) -> None:
        # Dask would advise scattering a job's data, but scattered data is lost with its worker.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"})
        self._address, self._code = address, installed_code()
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(
                f"no Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self._workers: dict[str, int] = {}
        try:
            if not self._client.nthreads():
                _say(f"Waiting for a worker to join {address}. Start one with `dask worker {address} --nthreads 1`.")
            self.platform = self._client.submit(platform_of, device_request, pure=False).result()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._client.close(timeout=2)

    def _capacity(self) -> int:
        if self._client.status != "running":
            raise ConnectionError(f"the Dask scheduler at {self._address} has gone")
        before, self._workers = self._workers, self._client.nthreads()
        for worker in before.keys() - self._workers.keys():
            _say(f"Dask worker {worker} has gone. What it was running goes to the next free worker.")
        if crowded := [worker for worker, threads in self._workers.items() if threads > 1]:
            raise UsageError(
                f"Dask worker {crowded[0]} has several threads, whose runs would disturb each other. "
                "Start it with --nthreads 1."
            )
        return len(self._workers) + 1

    def _submit(self, job: bytes) -> Future:
        return self._executor.submit(execute, job, self.platform, self._code)

    def _collect(self, future: Future) -> Done | Failed:
        try:
            return future.result()
        except KilledWorker as error:
            return Failed(f"every worker that took it died, the last being {error.last_worker.address}.")
        except (CancelledError, Exception) as error:
            return Failed(f"Dask lost it: {error!r}")


def _say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)

import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache_and_one_thread(tmp_path_factory):
    import torch
    from threadpoolctl import threadpool_limits

    os.environ["LATENTBENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("LATENTBENCH_CELEBA", None)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.device("cpu") if request.param == "cpu" else torch.device("cuda", 0)


@pytest.fixture
def latentbench(tmp_path, monkeypatch, capsys):
    """The command line in an empty folder, with its jobs run in this process. Gives (status, all output)."""
    from benchmark.cli import main
    from tests.support import InlineWorkers

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("benchmark.run_command.LocalWorkers", InlineWorkers)

    def call(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return call

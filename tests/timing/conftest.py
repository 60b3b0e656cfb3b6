"""Times our code beside a yardstick in the same run, and prints the ratios. No test fails on a time."""

import statistics
import time

import pytest
import torch

from benchmark.environment import describe_environment
from benchmark.isolation import isolated

ROWS = []


@pytest.fixture(autouse=True)
def as_in_a_run(device):
    with isolated(0, device):
        yield


@pytest.fixture
def race(benchmark, device):
    """race(case, ours, {name: yardstick}) times them in turn, and gives what each returned last, ours first."""

    def finished(function):
        result = function()
        if device.type == "cuda":
            torch.cuda.synchronize()
        return result

    def race(case, ours, yardsticks, rounds=5, warm_up=True):
        seconds, results = {name: [] for name in yardsticks}, {}

        # Between our rounds, so that a change in the machine's load reaches both sides.
        def time_yardsticks():
            for name, function in yardsticks.items():
                started = time.perf_counter()
                results[name] = finished(function)
                seconds[name].append(time.perf_counter() - started)

        for function in (ours, *yardsticks.values()) if warm_up else ():
            finished(function)
        result = benchmark.pedantic(lambda: finished(ours), setup=time_yardsticks, rounds=rounds)
        for name, times in seconds.items():
            benchmark.extra_info[name] = statistics.median(times)
            ROWS.append((device, case, benchmark.stats["median"], name, statistics.median(times)))
        return result, *results.values()

    return race


def pytest_terminal_summary(terminalreporter):
    for device in dict.fromkeys(row[0] for row in ROWS):
        terminalreporter.section(f"{device.type}, one thread: {describe_environment(device)['hardware']}")
        terminalreporter.line(f"{'case':44} {'ours, ms':>10}  {'yardstick':28} {'ms':>10} {'its time / ours':>16}")
        for _, case, ours, name, theirs in (row for row in ROWS if row[0] == device):
            terminalreporter.line(f"{case:44} {ours * 1e3:10.1f}  {name:28} {theirs * 1e3:10.1f} {theirs / ours:16.2f}")

"""What an experiment leaves for people to read. All of it can be made again from the journal."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from PIL import Image

from benchmark.experiment.journal import Entry
from benchmark.files import write_atomically
from benchmark.optimizer import Optimizer
from benchmark.run import as_bytes
from reports.progress import plot_progress


def write_history(entries: Sequence[Entry], minimize: bool, folder: Path) -> None:
    """`entries` are the initial images, scored or measured, and then the calls that the budget counts."""
    table = pd.DataFrame(
        [(e.kind, e.name, e.value, e.error) for e in entries], columns=["kind", "name", "value", "error"]
    )
    table.insert(0, "call", (table["kind"] != "initial").cumsum())
    table.insert(4, "best", (table["value"].cummin() if minimize else table["value"].cummax()).ffill())
    # A spreadsheet would run a file name such as =A1.png as a formula.
    table["name"] = table["name"].str.replace(r"^([=+\-@])", r"./\1", regex=True)
    write_atomically(folder / "history.csv", table.to_csv(index=False).encode(errors="backslashreplace"))


def write_best(optimizer: Optimizer, folder: Path) -> None:
    pixels = as_bytes(optimizer.best[0]).transpose(1, 2, 0)
    Image.fromarray(pixels.squeeze()).save(folder / "best.png")


def write_progress(optimizer: Optimizer, folder: Path) -> None:
    rounds = optimizer.rounds
    write_atomically(folder / "rounds.csv", rounds.to_csv().encode())
    plot_progress(optimizer.history, rounds, folder / "progress.png")


def favoured_augmentations(rounds: pd.DataFrame) -> str:
    picks = rounds.filter(regex="^picked/").dropna()
    if picks.empty:
        return "This method picked no augmentations."
    last = rounds.loc[picks.index[-1]]
    kinds = [column.removeprefix("picked/") for column in picks]
    shares = ", ".join(
        f"{kind} {last[f'picked/{kind}']:.0%} ({last.get(f'pool/{kind}', float('nan')):.0%})" for kind in kinds
    )
    return f"Augmentations picked in the last round (and their share of the pool): {shares}."

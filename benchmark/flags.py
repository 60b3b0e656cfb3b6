"""The command line's flags. Nothing heavy is imported here, so that `--help` answers at once."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from benchmark import __version__
from benchmark.errors import UsageError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def build_parser() -> Parser:
    parser = Parser(prog="latentbench", description="Benchmarks Bayesian optimisation in the latent space of a VAE.")
    parser.add_argument("--version", action="version", version=f"latentbench {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=about, allow_abbrev=False)

    _add_plugin(command("list", "show the tasks, methods, presets and settings"))
    add_run_flags(command("run", "run a grid of task x method x split x seed, skipping what is cached"))

    report = command("report", "build the figures, tables and HTML page from stored results")
    report.add_argument(
        "--results",
        nargs="+",
        action="extend",
        type=_path,
        metavar="DIR",
        help="default: results, or if that is empty the reference results",
    )
    report.add_argument("--experiment", metavar="NAME", help="default: the one most recently run")
    report.add_argument("--out", type=_path, default=Path("report"), metavar="DIR", help="default: report")

    optimize = command("optimize", "optimise your own black box over images like your own")
    optimize.add_argument("images", type=_path, metavar="IMAGES", help="a folder, a zip, or a .npy or .npz file")
    optimize.add_argument(
        "--objective",
        required=True,
        metavar="FILE.py:FUNCTION",
        help="takes a tensor (C, H, W) in [0, 1], returns a number",
    )
    optimize.add_argument(
        "--out", required=True, type=_path, metavar="DIR", help="every call is stored here; the same command resumes"
    )
    optimize.add_argument(
        "--scores", type=_path, metavar="FILE.csv", help="file name and value of measurements already made"
    )
    optimize.add_argument("--budget", type=_whole(1), metavar="N", help="calls after the initial images (default: 200)")
    optimize.add_argument("--minimize", action="store_true", help="lower values are better")
    optimize.add_argument("--method", default="gp_lcb", metavar="M", help="default: gp_lcb")
    optimize.add_argument(
        "--size", type=_size, metavar="WxH", help="crop and resize to this (default: the commonest size)"
    )
    optimize.add_argument("--seed", type=_whole(0), default=0, metavar="N")
    _add_shared(optimize)

    download = command(
        "download-celeba", "fetch CelebA (1.4 GB, for non-commercial research) with torchvision, which needs gdown"
    )
    download.add_argument("folder", type=_path, metavar="DIR")
    return parser


def add_run_flags(run: argparse.ArgumentParser) -> None:
    run.add_argument(
        "--preset", default="standard", metavar="NAME", help="smoke, quick, standard (the default) or full"
    )
    run.add_argument("--grid", default="paper", metavar="NAME", help="paper (the default), leaderboard or robustness")
    run.add_argument("--task", nargs="+", action="extend", default=[], metavar="T", help="default: the grid's")
    run.add_argument("--method", nargs="+", action="extend", default=[], metavar="M", help="default: the grid's")
    run.add_argument("--splits", type=_whole(1), metavar="N", help="sets of initial images (default: the preset's)")
    run.add_argument("--seeds", type=_whole(1), metavar="N", help="runs on each split (default: the preset's)")
    run.add_argument(
        "--first-split",
        type=_whole(0),
        default=0,
        metavar="N",
        help="to develop on other splits than the published 0 to 3",
    )
    run.add_argument("--config", type=_path, metavar="FILE.toml", help="these flags in a file; the command line wins")
    run.add_argument(
        "--celeba", type=_path, metavar="PATH", help="CelebA's folder or zip (default: $LATENTBENCH_CELEBA)"
    )
    run.add_argument("--results", type=_path, default=Path("results"), metavar="DIR", help="default: results")
    run.add_argument("--jobs", type=_whole(1), metavar="N", help="worker processes (default: one for each core)")
    run.add_argument("--scheduler", metavar="ADDRESS", help="send the runs to this Dask scheduler")
    run.add_argument("--dry-run", action="store_true", help="show what is cached and what would run")
    run.add_argument("--force", action="store_true", help="run cached runs again")
    _add_shared(run)


def _add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        type=_assignment,
        metavar="KEY=VALUE",
        help="change a setting; `latentbench list` has them",
    )
    parser.add_argument(
        "--device",
        default="auto",
        type=str.lower,
        choices=("auto", "cpu", "cuda"),
        help="default: auto, which prefers cuda",
    )
    _add_plugin(parser)


def _add_plugin(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        type=_path,
        metavar="FILE.py",
        help="add this file's methods, tasks and augmentations",
    )


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _whole(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"must be a whole number, at least {least}, not {text!r}")
        return int(text)

    return parse


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must look like budget=40, not {text!r}")
    return key.strip(), value.strip()


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)(?:[xX](\d+))?", text)):
        raise argparse.ArgumentTypeError(f"must look like 64x48 or 64, not {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])

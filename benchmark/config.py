"""`--config FILE.toml`: the flags of `latentbench run` in a file."""

import tomllib
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmark.errors import UsageError, match_name
from benchmark.flags import Parser, add_run_flags

PATHS = ("celeba", "results", "plugin")
LISTS = ("task", "method", "plugin")
SWITCHES = ("dry_run", "force")


def with_config(path: Path, arguments: Sequence[str]) -> Namespace:
    """The file's flags under the command line's `arguments`. A flag replaces the file's; settings merge by key."""
    parser = Parser(prog="latentbench run", allow_abbrev=False)
    add_run_flags(parser)
    keys = [key for key in vars(parser.parse_args([])) if key != "config"]
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        stored = parser.parse_args(
            [flag for key, value in table.items() for flag in _flags(match_name(key, keys, "key"), value, path.parent)]
        )
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, tomllib.TOMLDecodeError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from error
    flags = parser.parse_args(arguments, Namespace(**vars(stored) | {key: [] for key in LISTS}))
    return Namespace(**vars(flags) | {key: getattr(flags, key) or getattr(stored, key) for key in LISTS})


def _flags(key: str, value: Any, folder: Path) -> Iterator[str]:
    flag = "--" + key.replace("_", "-")
    if key in SWITCHES:
        if not isinstance(value, bool):
            raise UsageError(f"{key} must be true or false, not {value!r}.")
        yield from [flag] * value
        return
    if key == "set" and isinstance(value, dict):
        value = [f"{name}={','.join(map(str, x)) if isinstance(x, list) else x}" for name, x in value.items()]
    for item in value if isinstance(value, list) and key in (*LISTS, "set") else [value]:
        if type(item) not in (str, int):
            raise UsageError(f"{key} cannot be {item!r}.")
        # Paths are read from where the file is, so that it means the same from any folder.
        yield f"{flag}={folder / Path(str(item)).expanduser() if key in PATHS else item}"

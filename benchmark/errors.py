"""A user's mistakes, and the name matching that explains them."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """Wrong use. The command line prints the message alone and exits with status 2."""


def fold(name: str) -> str:
    """Names ignore letter case and treat `-` and `_` alike."""
    return name.lower().replace("-", "_")


def match_name(name: str, known: Iterable[str], what: str) -> str:
    """The entry of `known` that `name` spells, or an error that suggests the nearest."""
    spellings = {fold(entry): entry for entry in known}
    if not isinstance(name, str):
        raise UsageError(f"give the {what} by its name, not as {name!r}. Choose from: {', '.join(spellings.values())}.")
    if fold(name) in spellings:
        return spellings[fold(name)]
    nearest = get_close_matches(fold(name), spellings, n=1)
    hint = f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""
    raise UsageError(f"unknown {what} '{name}'.{hint} Choose from: {', '.join(spellings.values())}.")

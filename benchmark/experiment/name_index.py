"""Matches the names in a scores file to the user's images."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import PurePosixPath

from benchmark.errors import UsageError


class NameIndex:
    """Finds an image by its path or the end of it, with or without the suffix, in any letter case or Unicode form."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: row for row, name in enumerate(names)}
        self._rows: dict[str, set[int]] = defaultdict(set)
        for row, name in enumerate(names):
            parts = PurePosixPath(_fold(name)).parts
            for tail in (PurePosixPath(*parts[start:]) for start in range(len(parts))):
                self._rows[str(tail)].add(row)
                self._rows[str(tail.with_suffix(""))].add(row)

    def names_any(self, cells: Sequence[str]) -> bool:
        return any(map(self._matches, cells))

    def find(self, name: str, line: int) -> int:
        rows = self._matches(name)
        if len(rows) > 1:
            raise UsageError(
                f"line {line}: '{name}' could be {self._names[rows[0]]} or {self._names[rows[1]]}. Give its whole path."
            )
        if not rows:
            nearest = get_close_matches(name, self._names, n=1) or self._names[:1]
            raise UsageError(
                f"line {line}: there is no image '{name}'. Correct it (one is '{nearest[0]}'), or remove the row."
            )
        return rows[0]

    def _matches(self, name: str) -> list[int]:
        if name in self._exact:
            return [self._exact[name]]
        # A longer path, such as photos/cat.png for the folder photos, is matched by its longest known end.
        parts = _fold(name).split("/")
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        tail = next((tail for tail in tails if tail in self._rows), "")
        return sorted(
            row
            for row in self._rows.get(tail, ())
            if tail == _fold(name) or tail.count("/") == self._names[row].count("/")
        )


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")

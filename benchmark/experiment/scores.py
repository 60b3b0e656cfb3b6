"""Reads `--scores`: a CSV of file name and value, as a spreadsheet may have saved it."""

import io
import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmark.errors import UsageError
from benchmark.experiment.name_index import NameIndex

Rows = dict[int, list[str]]  # by line number
NOT_MEASURED = ("", "nan", "na", "n/a", "#n/a")
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
MAX_COLUMNS = 64


def read_scores(path: Path, names: Sequence[str]) -> np.ndarray:
    """A value for each of the image `names`, NaN where there is no row or its value is blank."""
    try:
        return _read(path.read_text("utf-8-sig"), names)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (OSError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from error


def _read(text: str, names: Sequence[str]) -> np.ndarray:
    index = NameIndex(names)
    # The separator is the one under which the most rows name an image. A comma loses ties: it may be a decimal one.
    tables = {separator: _parse(text, separator) for separator in ";\t,"}
    separator = max(tables, key=lambda each: sum(index.names_any(row) for row in tables[each].values() if len(row) > 1))
    cells = _name_and_value(tables[separator], index)
    _check_decimal_mark({line: value for line, (_, value) in cells.items()}, separator)
    values = np.full(len(names), np.nan)
    lines: dict[int, int] = {}
    for line, (name, cell) in cells.items():
        row = index.find(name, line)
        if cell.lower() not in NOT_MEASURED:
            value = float(cell.replace(",", "."))
            if not math.isfinite(value):
                raise UsageError(f"line {line}: {cell} is too large.")
            if row in lines and values[row] != value:
                raise UsageError(f"lines {lines[row]} and {line} give {name} different values. Keep one.")
            values[row], lines[row] = value, line
    if not lines:
        raise UsageError("no row has both the name of an image and a value.")
    return values


def _parse(text: str, separator: str) -> Rows:
    """The rows that are not blank, without the columns that are."""
    try:
        table = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            names=range(MAX_COLUMNS),
            dtype=str,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError:
        return {}
    table = table.fillna("").map(lambda cell: cell.strip()).reset_index(drop=True)
    table = table.loc[(table != "").any(axis=1), (table != "").any(axis=0)]
    return {line + 1: row for line, row in zip(table.index, table.to_numpy().tolist(), strict=True)}


def _name_and_value(rows: Rows, index: NameIndex) -> dict[int, tuple[str, str]]:
    """Leaves out the header and any titles: the leading rows that hold neither an image's name nor a number."""
    lines, header = list(rows), []
    while lines and not index.names_any(rows[lines[0]]) and not any(map(NUMBER.fullmatch, rows[lines[0]])):
        header = [cell.lower() for cell in rows[lines.pop(0)]]
    if not lines or len(rows[lines[0]]) < 2:
        raise UsageError("no row has both the name of an image and a value. Expected rows like: cat.png,0.75")
    columns = range(len(rows[lines[0]]))
    titled = [column for column in columns if header and header[column] in ("value", "score")]

    def likeness_to_names(column: int) -> tuple[bool, int]:
        # Where images are called 0.png, 1.png and so on, row numbers and whole values match them too.
        matches = [rows[line][column] for line in lines if index.names_any([rows[line][column]])]
        return column not in titled and not all(map(NUMBER.fullmatch, matches)), len(matches) * (column not in titled)

    name = max(columns, key=likeness_to_names)
    others = [column for column in columns if column != name]
    if len(others) > 1 and any(likeness_to_names(column) == likeness_to_names(name) for column in others):
        raise UsageError("it is not clear which column names the images. Keep two columns: the name and the value.")
    # A cell past the header's last title is what an unquoted decimal comma leaves.
    if len(others) > 1 and (len(titled) != 1 or not header[-1]):
        line = next((line for line in lines if rows[line][-1]), lines[0])
        raise UsageError(
            f"line {line} has more than a name and a value. Keep two columns, or give each a title and call one "
            "'value'. With decimal commas, separate the columns by semicolons."
        )
    value = titled[0] if len(others) > 1 else others[0]
    return {line: (rows[line][name], rows[line][value].replace("\N{MINUS SIGN}", "-")) for line in lines}


def _check_decimal_mark(cells: dict[int, str], separator: str) -> None:
    numbers = {line: cell for line, cell in cells.items() if cell.lower() not in NOT_MEASURED}
    for line, cell in numbers.items():
        if not NUMBER.fullmatch(cell):
            raise UsageError(
                f"line {line}: '{cell}' is not a plain number. Leave out units and thousands separators, "
                "or leave the cell blank if there is no measurement."
            )
    commas, points = ([line for line, cell in numbers.items() if mark in cell] for mark in ",.")
    if commas and points:
        raise UsageError(f"line {commas[0]} has a decimal comma and line {points[0]} a point. Use one of them.")
    # Semicolons go with decimal commas. The other mark may group thousands, unless some value shows that it cannot.
    unusual = points if separator == ";" else commas
    if unusual and all(COULD_BE_THOUSANDS.fullmatch(numbers[line]) for line in unusual):
        raise UsageError(
            f"line {unusual[0]}: '{numbers[unusual[0]]}' could be a decimal or thousands. "
            "Save the file with commas between columns, decimal points and no thousands separators."
        )

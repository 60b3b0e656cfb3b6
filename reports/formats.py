"""A table, and its forms as plain text, Markdown, LaTeX and CSV. Whatever a name holds, it stays text."""

import re
from dataclasses import dataclass

import pandas as pd

from reports.statistics import Interval

Cell = str | int | float | Interval | None

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # after a row's end these would be options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_WRAP_BEYOND = 40  # characters


@dataclass(frozen=True)
class Table:
    caption: str
    rows: list[dict[str, Cell]]  # all with the same keys

    @property
    def header(self) -> list[str]:
        return [one_line(column) for column in self.rows[0]]

    @property
    def body(self) -> list[list[str]]:
        return [[_show(cell) for cell in row.values()] for row in self.rows]

    @property
    def wordy(self) -> list[bool]:
        """For each column, whether it holds sentences that must wrap."""
        return [max(map(len, column)) > _WRAP_BEYOND for column in zip(*self.body, strict=True)]


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def to_text(table: Table) -> str:
    lines = [table.header, *table.body]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def escape_markdown(text: str) -> str:
    # An underscore inside a word is plain already, and `gp_lcb` reads better without a backslash.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def to_markdown(table: Table) -> str:
    lines = [[escape_markdown(cell) for cell in line] for line in [table.header, *table.body]]
    lines.insert(1, ["---"] * len(table.header))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{escape_markdown(table.caption)}\n"


def to_latex(table: Table) -> str:
    """A `tabular` for the booktabs package."""
    header, *body = (
        " & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in [table.header, *table.body]
    )
    columns = "".join("p{4cm}" if wordy else "l" for wordy in table.wordy)
    start = [f"% {one_line(table.caption)}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    return "\n".join([*start, header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def to_csv(table: Table) -> str:
    """Unrounded, with three columns for each interval."""
    columns: dict[str, list[Cell]] = {}
    for name in table.rows[0]:
        cells = [row[name] for row in table.rows]
        if any(isinstance(cell, Interval) for cell in cells):
            for end, suffix in (("mean", ""), ("low", " low"), ("high", " high")):
                columns[name + suffix] = [getattr(cell, end, None) for cell in cells]
        else:
            columns[name] = cells
    return frame_to_csv(pd.DataFrame(columns))


def frame_to_csv(frame: pd.DataFrame) -> str:
    safe = frame.rename(columns=_defuse)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map({text: _defuse(text) for text in safe[name].dropna().unique()})
    return safe.to_csv(index=False, lineterminator="\n")


def _defuse(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _show(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.1f}"
    return "" if cell is None else one_line(str(cell))

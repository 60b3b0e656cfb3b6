import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reports.formats import Table, escape_markdown, to_csv, to_latex, to_markdown, to_text
from reports.statistics import Interval


def named(name):
    return Table("A caption.", [{"method": name, "regret": Interval(-1.0, 0.5, 4)}])


def parsed(table):
    return list(csv.reader(io.StringIO(to_csv(table))))


def test_csv_has_three_plain_numbers_for_an_interval():
    table = Table("", [{"gap": None}, {"gap": Interval(-1.0, 0.5, 4)}, {"gap": Interval(2.0, float("nan"), 1)}])
    assert parsed(table) == [
        ["gap", "gap low", "gap high"],
        [""] * 3,
        ["-1.0", "-1.5", "-0.5"],
        ["2.0", "", ""],
    ]


@pytest.mark.parametrize(
    ("name", "cell"), [("NA", "NA"), ('a,"b"', 'a,"b"'), ("=1+1", "'=1+1"), ("@x", "'@x"), ("\t-x", "' -x")]
)
def test_csv_names_are_not_formulas(name, cell):
    assert parsed(named(name))[1][0] == cell
    assert parsed(Table("", [{name: 1}]))[0] == [cell]


def test_latex_escapes_names():
    row = to_latex(named(r"[a_b] & \x{1} 5% $<#~^")).splitlines()[5]
    assert row == (
        r"{[}a\_b{]} \& \textbackslash{}x\{1\} 5\% \$\textless{}\#\textasciitilde{}\textasciicircum{}"
        r" & -1.00 $\pm$ 0.50 \\"
    )


def test_markdown_escapes_all_but_underscores_within_words():
    assert escape_markdown("gp_lcb _a_ *b* <i>|[c]") == r"gp_lcb \_a\_ \*b\* \<i\>\|\[c\]"


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.text('a|&\\\n\r,"%\x1b', min_size=1))
def test_no_name_changes_a_tables_shape(name):
    table = named(name)
    assert to_markdown(table).splitlines()[2].replace("\\\\", "").replace("\\|", "").count("|") == 3
    assert to_latex(table).splitlines()[5].replace(r"\&", "").count("&") == 1
    assert [len(row) for row in parsed(table)] == [4, 4]
    assert len(to_text(table).splitlines()) == 3 and "\x1b" not in to_text(table)

"""The README's tables are those that the published results give."""

from tests.support import ROOT


def rows(path):
    lines = (ROOT / path).read_text("utf-8").splitlines()
    return [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")]


def test_the_verdicts_are_the_published_ones():
    verdicts = {}
    for claim, _, verdict, *_ in rows("reports/reference/tables/verdicts.md")[2:]:
        verdicts.setdefault(claim, [claim]).append(verdict)
    assert [row for row in rows("README.md") if row[0][0].isdigit()] == list(verdicts.values())


def test_the_leaders_are_the_published_ones():
    published, shown = rows("reports/reference/tables/leaderboard.md")[:7], rows("README.md")
    assert shown[shown.index(published[0]) :][:7] == published

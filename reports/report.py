"""A report's content, and its two forms: a folder of files, and text for the terminal."""

import base64
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import jinja2

from reports import figures, formats, tables
from reports.claims import OUTCOMES, Verdicts, judge_claims, worded
from reports.formats import Table, one_line
from reports.results import CELEBA, READINGS, Results

_TABLE_FORMS = {"md": formats.to_markdown, "tex": formats.to_latex, "csv": formats.to_csv}


@dataclass(frozen=True)
class Report:
    results: Results
    notices: list[str]  # what a reader must know before trusting the numbers
    verdicts: Verdicts
    tables: dict[str, Table]  # a table with no rows is not shown


def compose(
    results: Results, siblings: list[Results], notices: list[str], compared: tuple[Results, Results] | None = None
) -> Report:
    """`siblings` differ in the reference image. `compared` is a user's own runs and the published ones."""
    verdicts = judge_claims(results)
    all_tables = {
        "verdicts": tables.verdicts(results, verdicts),
        "summary": tables.summary(results),
        "leaderboard": tables.leaderboard(results),
        "controls": tables.controls(results),
        "robustness": tables.robustness(results, siblings),
        "learned": tables.learned(results),
        "comparison": tables.comparison(*compared) if compared else Table("", []),
        "missing": tables.missing(results),
    }
    return Report(results, [*notices, *_gaps(results)], verdicts, all_tables)


def write_report(report: Report, out: Path) -> Path:
    """Write every file, remove those of an earlier report that this one lacks, and return the page."""
    rendered = figures.render(report.results, figures.FIGURES)
    texts = {
        f"tables/{name}.{suffix}": form(table) if table.rows else None
        for name, table in report.tables.items()
        for suffix, form in _TABLE_FORMS.items()
    }
    texts["traces.csv"] = formats.frame_to_csv(tables.traces_frame(report.results))
    texts["summary.csv"] = formats.frame_to_csv(tables.summary_frame(report.results))
    texts["index.html"] = to_html(report, rendered)
    # Every report has the same file names, so the stale ones are known and no other file is touched.
    files = {
        f"figures/{name}.{suffix}": rendered.get(f"{name}.{suffix}")
        for name in figures.FIGURES
        for suffix in ("png", "pdf")
    } | {name: text.encode() if text else None for name, text in texts.items()}
    for name, content in files.items():
        if content is None:
            (out / name).unlink(missing_ok=True)
        else:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
    return out / "index.html"


def to_html(report: Report, rendered: dict[str, bytes]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        report=report,
        results=report.results,
        readings=READINGS,
        figures=figures.FIGURES,
        pngs={
            name.removesuffix(".png"): base64.b64encode(content).decode()
            for name, content in rendered.items()
            if name.endswith(".png")
        },
        worded=worded,
        tally=_tally,
    )


def to_terminal(report: Report) -> str:
    results = report.results
    lines = [f"Experiment {one_line(results.experiment)}: {len(results.runs)} runs", ""]
    titles = {
        "summary": "Summary",
        "controls": "Controls",
        "comparison": "Against the published reference",
        "missing": "Missing runs",
    }
    for name, title in titles.items():
        if report.tables[name].rows:
            lines += [title, formats.to_text(report.tables[name]), ""]
    lines.append("The paper's claims")
    for claim, readings in report.verdicts.items():
        lines.append(one_line(f"{claim.number}. {worded(claim, results)}"))
        for reading, verdict in readings.items():
            lines.append(f"     {reading:<13}{verdict.outcome:<14}{verdict.caveat}".rstrip())
    return "\n".join([*lines, "", *(f"Note: {one_line(notice)}" for notice in report.notices)])


def _gaps(results: Results) -> list[str]:
    gaps = []
    if missing := len(results.missing):
        gaps.append(
            f"Planned runs that are missing: {missing} of {missing + len(results.runs)}. "
            "Repeat the sweep's command to finish them."
        )
    if failed := results.traces["value"].isna().sum():
        gaps.append(f"Objective calls that failed: {failed}. Each was charged and left the regret as it was.")
    if CELEBA not in results.tasks and CELEBA not in set(results.missing["task"]):
        gaps.append(
            f"{CELEBA} was not run. To add it, give a CelebA folder or zip with --celeba PATH or "
            'LATENTBENCH_CELEBA, for example: make reproduce ARGS="--celeba PATH"'
        )
    return gaps


def _tally(outcomes: list[str]) -> str:
    counts = Counter(outcomes)
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if counts[outcome])

"""`python -m benchmark.publish RESULTS --commit SHA`: turn a sweep into the published reference."""

import argparse
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmark.errors import UsageError
from benchmark.frames import to_results
from benchmark.report_command import REFERENCE
from benchmark.selection import Selection, choose, find, siblings
from benchmark.store import Record, write_plan, write_record
from reports import figures
from reports.formats import escape_markdown, frame_to_csv, to_markdown
from reports.report import Report, compose
from reports.results import TASK_ORDER
from reports.tables import summary_frame

EXPERIMENT = "standard"
MAX_BYTES = 15_000_000
TITLE = "# Reference results"
MAIN_FIGURES = ("figure1", "figure2", "figure3", "figure4", "regret", "leaderboard", "picks", "learned")
# CelebA's terms forbid sharing faces or pictures decoded from them, and a plug-in's data may be as private.
TASKS_WITH_FREE_IMAGES = tuple(task for task in TASK_ORDER if task.startswith("mnist-"))


def publish(results: Path, commit: str, out: Path) -> Report:
    """Replace the reference in `out`. Nothing there changes unless the new one is whole and small enough."""
    _check_replaceable(out, results)
    found = find([results])
    if not found.records:
        raise UsageError(f"no finished runs in {results}. Run `make leaderboard` and `make robustness` first.")
    shown = choose(found, EXPERIMENT)
    shown = replace(shown, records=strip_images(shown.records))
    related = [
        replace(each, records=[replace(record, images={}) for record in each.records])
        for each in siblings(found, EXPERIMENT)
    ]
    report = compose(to_results(shown), [to_results(each) for each in related], [])
    with tempfile.TemporaryDirectory() as temporary:
        staged = Path(temporary)
        _write_runs([shown, *related], staged / "runs")
        _write_digest(report, staged)
        runs = [record for each in (shown, *related) for record in each.records]
        everything = to_results(replace(shown, records=runs))
        (staged / "README.md").write_text(_readme(report, everything.environments, commit, len(runs)), "utf-8")
        if (size := _size(staged)) > MAX_BYTES:
            raise UsageError(f"the reference would take {size:,} bytes, over {MAX_BYTES:,}. Publish fewer runs.")
        for part in ("runs", "tables", "figures"):
            if (out / part).exists():
                shutil.rmtree(out / part)
        shutil.copytree(staged, out, dirs_exist_ok=True)
    out.chmod(0o755)  # copytree passes on the temporary folder's private mode
    return replace(report, notices=[*found.skipped, *shown.left_out, *report.notices])


def strip_images(records: Sequence[Record]) -> list[Record]:
    """Keep the images of the first run that has some, for each MNIST task and method, and no others."""
    first: dict[tuple[str, str], Record] = {}
    for record in records:
        if record.images and record.id.task in TASKS_WITH_FREE_IMAGES:
            first.setdefault((record.id.task, record.id.method), record)
    kept = {record.id for record in first.values()}
    return [record if record.id in kept else replace(record, images={}) for record in records]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmark.publish", description="Publish a sweep.")
    parser.add_argument("results", type=Path, help="the folder that holds the sweep")
    parser.add_argument("--commit", required=True, help="the commit whose code ran the sweep")
    parser.add_argument("--out", type=Path, default=REFERENCE, help="default: reports/reference")
    options = parser.parse_args(arguments)
    try:
        report = publish(options.results, options.commit, options.out)
    except UsageError as error:
        parser.exit(2, f"error: {error}\n")
    for notice in report.notices:
        print(f"Note: {notice}")
    print(f"Wrote {_size(options.out) / 1e6:.1f} MB to {options.out}")


def _check_replaceable(out: Path, results: Path) -> None:
    if results.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(results.resolve()):
        raise UsageError(f"{out} and {results} overlap. Choose an --out apart from the results.")
    readme = out / "README.md"
    is_reference = readme.is_file() and readme.read_bytes().startswith(TITLE.encode())
    if out.exists() and not is_reference and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"{out} is neither empty nor an earlier reference. Choose another --out.")


def _write_runs(selections: list[Selection], folder: Path) -> None:
    planned = []
    for selection in selections:
        for record in selection.records:
            write_record(record, folder)
        planned += [*(record.id for record in selection.records), *selection.missing]
    write_plan(planned, folder)  # so that a report on an unfinished reference still says what is missing


def _write_digest(report: Report, folder: Path) -> None:
    files = {"summary.csv": frame_to_csv(summary_frame(report.results)).encode()}
    files |= {f"tables/{name}.md": to_markdown(table).encode() for name, table in report.tables.items() if table.rows}
    rendered = figures.render(report.results, MAIN_FIGURES)
    files |= {f"figures/{name}": content for name, content in rendered.items() if name.endswith(".png")}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def _readme(report: Report, environments: list[dict], commit: str, runs: int) -> str:
    def bullets(lines: Sequence[str]) -> str:
        return "\n".join(f"- {escape_markdown(line)}" for line in lines)

    results = report.results
    machines = [
        f"{each['hardware']} ({each['device']}): "
        + ", ".join(f"{package} {version}" for package, version in sorted(each["versions"].items()))
        for each in environments
    ]
    sections = [
        TITLE,
        f"{len(results.runs)} runs of the `{EXPERIMENT}` experiment and {runs - len(results.runs)} with "
        f"other reference images, made by commit {escape_markdown(commit)}. `python -m benchmark.publish` "
        "writes this folder; `latentbench report --results reports/reference` builds the report from it.",
        "`runs/` holds the results. Only one run per MNIST task and method keeps its images. "
        "`summary.csv`, `tables/` and `figures/` are made from them.",
        *(["## Gaps", bullets(report.notices)] if report.notices else []),
        "## Data",
        bullets([f"{task}: {results.sources[task]}" for task in results.tasks]),
        "## Hardware and package versions",
        bullets(machines),
        "## Leaderboard",
        to_markdown(report.tables["leaderboard"]),
    ]
    return "\n\n".join(sections)


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


if __name__ == "__main__":
    main()

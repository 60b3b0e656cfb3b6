"""`latentbench report`: from results folders to the page, the files beside it and the terminal."""

from dataclasses import replace
from pathlib import Path

import reports
from benchmark.errors import UsageError
from benchmark.frames import to_results
from benchmark.selection import Found, Selection, choose, find, select, siblings
from reports.report import Report, compose, to_terminal, write_report
from reports.results import Results

DEFAULT_RESULTS = Path("results")
REFERENCE = Path(reports.__file__).parent / "reference"  # in a checkout, but not in the wheel

_MAKE_SOME = "Make some with `latentbench run --preset quick`, or name their folder with --results DIR."


def report(results: list[Path] | None, experiment: str | None, out: Path) -> None:
    """Report on `results`: by default ./results or, while that holds no runs, the published reference."""
    for folder in results or []:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder. Give --results the folder that `run` wrote to.")
    if any(path.exists() and not path.is_dir() for path in (out, *out.parents)):
        raise UsageError(f"{out} cannot be a folder, because a file is in the way. Choose another --out.")
    if out.resolve() == REFERENCE.resolve():
        raise UsageError(f"{out} holds the published reference. Choose another --out.")
    folders = results or [DEFAULT_RESULTS]
    found = find(folders)
    published = found if [folder.resolve() for folder in folders] == [REFERENCE.resolve()] else find([REFERENCE])
    notices = list(found.skipped)
    if not found.records:
        where = ", ".join(map(str, folders))
        if results or not published.records:
            raise UsageError(" ".join([f"no finished runs in {where}.", *found.skipped, _MAKE_SOME]))
        notices += [f"There are no runs in ./{where}, so this shows the published reference (reports/reference)."]
        notices += published.skipped
        found = published
    content = assemble(found, experiment, published, notices)
    page = write_report(content, out)
    print(f"{to_terminal(content)}\nThe report is at {page}")


def assemble(found: Found, experiment: str | None, published: Found, notices: list[str]) -> Report:
    selection = choose(found, experiment)
    related = siblings(found, selection.experiment)
    notices = [*notices, *selection.left_out]
    if others := [name for name in found.experiments if name != selection.experiment]:
        notices.append(f"Other experiments, for --experiment NAME: {', '.join(others)}")
    # A published run is known by its content, so that a copy of the folder is not compared with it either.
    stamps = {(record.id, record.finished) for record in published.records}
    own = [record for record in selection.records if (record.id, record.finished) not in stamps]
    if own and (borrowed := len(selection.records) - len(own)):
        notices.append(f"{borrowed} of the runs shown are the published reference's, timed on its hardware.")
    pair = _comparable(replace(selection, records=own), published, notices)
    return compose(to_results(selection), [to_results(each) for each in related], notices, pair)


def _comparable(own: Selection, published: Found, notices: list[str]) -> tuple[Results, Results]:
    """The user's runs and the published ones on the same basis. Adds a notice if a task's basis differs."""
    reference = select(published, own.experiment)
    bases = {(record.id.task, record.id.basis) for record in own.records}
    alike = [record for record in reference.records if (record.id.task, record.id.basis) in bases]
    unlike = {record.id.task for record in reference.records} - {record.id.task for record in alike}
    if tasks := sorted(unlike & {task for task, _ in bases}):
        notices.append(f"Not compared with the reference, which has other data or settings: {', '.join(tasks)}.")
    return to_results(own), to_results(replace(reference, records=alike))

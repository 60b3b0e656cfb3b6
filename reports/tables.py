"""What each table holds."""

import pandas as pd

from reports.claims import Verdicts, beats_baselines, worded
from reports.formats import Cell, Table
from reports.results import BASELINES, CONTROLS, NORM, READINGS, REPEAT, Results, headline_measure, rows_of
from reports.statistics import interval, paired, wins

_INTERVALS = "± is the 95% t interval over the splits' means; one split gives none."
_CONTROL_QUESTIONS = (
    ("Does the GP help at all?", "baseline", "random"),
    ("Do flatter rank weights help by themselves?", "flat", "baseline"),
    ("Does GP_LCB gain more than flatter weights give?", "gp_lcb", "flat"),
    ("Does the selection matter, beyond the labels?", "gp_lcb", "gp_label"),
    ("Does the variance in the score matter?", "gp_lcb", "gp_mean"),
)


def summary_frame(results: Results) -> pd.DataFrame:
    """The content of `summary.csv`: plain averages over runs."""
    return pd.DataFrame(
        {"experiment": results.experiment, "task": task, "method": method}
        | {"runs": len(results.scores(task, method))}
        | {name: results.scores(task, method, name).mean() for name in ("final_regret", "mean_regret", "seconds")}
        | {"source": results.sources[task]}
        for task in results.tasks
        for method in results.methods(task)
    )


def traces_frame(results: Results) -> pd.DataFrame:
    """The content of `traces.csv`."""
    traces = results.traces.assign(source=results.traces["task"].map(results.sources))
    traces.insert(0, "experiment", results.experiment)
    return traces


def summary(results: Results) -> Table:
    rows: list[dict[str, Cell]] = []
    for task in results.tasks:
        for method in results.methods(task):
            final = results.scores(task, method)
            row: dict[str, Cell] = {"task": results.label(task), "method": method, "runs": len(final)}
            row["final regret"] = interval(final)
            row["mean regret"] = interval(results.scores(task, method, "mean_regret"))
            gaps = paired(final, results.scores(task, "baseline"))
            compared = method != "baseline" and not gaps.empty
            row["final less baseline"] = interval(gaps) if compared else None
            row["wins"] = _wins(gaps) if compared else None
            rows.append(row | {"seconds": float(results.scores(task, method, "seconds").mean())})
    caption = (
        f"Lower is better. {_INTERVALS} Differences are paired by split and seed. Wins are the splits on "
        "which the method ends below baseline. Seconds are per run, without the VAE's pre-training."
    )
    return Table(caption, rows)


def leaderboard(results: Results) -> Table:
    methods = results.methods()
    columns = {
        f"{results.label(task)}: {headline_measure(task).replace('_', ' ')}": {
            method: interval(results.scores(task, method, headline_measure(task))) for method in results.methods(task)
        }
        for task in results.tasks
    }
    means = pd.DataFrame(
        {name: {method: cell.mean for method, cell in cells.items()} for name, cells in columns.items()}
    ).reindex([method for method in methods if method not in CONTROLS])
    ranks = means.loc[:, means.count() > 1].rank().reindex(methods)
    order = pd.DataFrame({"tasks": ranks.count(axis="columns"), "rank": ranks.mean(axis="columns")})
    order = order.sort_values(["tasks", "rank"], ascending=[False, True])
    rows: list[dict[str, Cell]] = [
        {"method": method, "mean rank": float(rank) if tasks else None, "tasks ranked": int(tasks)}
        | {name: cells.get(method) for name, cells in columns.items()}
        for method, tasks, rank in order.itertuples()
    ]
    caption = (
        f"Lower is better. {_INTERVALS} A rank orders the means on one task and is no test of a difference. "
        "Controls are not ranked, and methods ranked on fewer tasks come later."
    )
    repeats = results.runs.groupby(["task", "method"]).size().groupby("task").min()
    if (repeats < results.runs.drop_duplicates(["task", *REPEAT]).groupby("task").size()).any():
        caption += " Here the methods did not all run on the same splits and seeds, so ranks may mislead."
    return Table(caption, rows)


def verdicts(results: Results, judged: Verdicts) -> Table:
    rows: list[dict[str, Cell]] = [
        {
            "claim": f"{claim.number}. {worded(claim, results)}",
            "reading": reading,
            "verdict": verdict.outcome,
            "evidence": "; ".join(verdict.evidence),
            "caveat": verdict.caveat,
            "rule": claim.rule,
        }
        for claim, readings in judged.items()
        for reading, verdict in readings.items()
    ]
    caption = (
        "Brackets hold the 95% t interval over the splits' means. A beats B if the interval of A's final "
        "regret less B's lies below zero."
    )
    return Table(caption, rows)


def controls(results: Results) -> Table:
    rows: list[dict[str, Cell]] = []
    for question, first, second in _CONTROL_QUESTIONS:
        gaps = paired(results.scores(NORM, first), results.scores(NORM, second))
        if gaps.empty:
            continue
        gap = interval(gaps)
        finding = "no clear difference" if gap.splits > 1 else "one split cannot tell"
        if gap.high < 0 or gap.low > 0:
            finding = f"{first} beats {second}" if gap.high < 0 else f"{second} beats {first}"
        row: dict[str, Cell] = {"question": question, "finding": finding}
        row["comparison"] = f"{first} less {second}"
        rows.append(row | {"final regret": gap, "wins": _wins(gaps), "pairs": len(gaps)})
    return Table(f"Paired differences on {NORM}. {_INTERVALS}", rows)


def robustness(results: Results, siblings: list[Results]) -> Table:
    rows: list[dict[str, Cell]] = []
    for each in [results, *siblings] if siblings else []:
        for reading in READINGS:
            verdict = beats_baselines(each, NORM, reading, seeds=1)
            row: dict[str, Cell] = {"experiment": each.experiment, "reading": reading}
            row["verdict"] = verdict.outcome
            for rival in BASELINES:
                gaps = paired(each.scores(NORM, reading), each.scores(NORM, rival))
                row[f"less {rival}"] = interval(gaps)
            rows.append(row | {"caveat": "incomplete grid" if verdict.caveat else ""})
    caption = (
        f"Claim 1, by the same rule, with other pool rows as the reference of {NORM}. The numbers are the "
        f"reading's final regret less each baseline's. {_INTERVALS}"
    )
    return Table(caption, rows)


def learned(results: Results) -> Table:
    notes = results.notes[results.notes["name"].str.startswith("learned/")]
    names = sorted(set(notes["name"]))
    rows: list[dict[str, Cell]] = []
    for task in results.tasks:
        for method in results.methods(task):
            own = rows_of(notes, task=task, method=method).sort_values("round")
            if not own.empty:
                last = {name: rows_of(own, name=name).groupby(REPEAT)["value"].last() for name in names}
                row: dict[str, Cell] = {"task": results.label(task), "method": method}
                rows.append(row | {name: interval(values) for name, values in last.items()})
    return Table(f"What methods had learned by their last round. {_INTERVALS}", rows)


def comparison(own: Results, reference: Results) -> Table:
    """A user's own runs beside the published ones."""
    rows: list[dict[str, Cell]] = []
    for task in own.tasks:
        measure = headline_measure(task)
        for method in [method for method in own.methods(task) if method in reference.methods(task)]:
            mine, theirs = own.scores(task, method, measure), reference.scores(task, method, measure)
            here, there = interval(mine), interval(theirs)
            place = "within" if there.low <= here.mean <= there.high else "outside"
            place = place if there.splits > 1 else "no interval"
            if set(mine.index) != set(theirs.index):
                place += " (other splits or seeds)"
            row: dict[str, Cell] = {"task": own.label(task), "method": method, "runs": len(mine)}
            row["measure"] = measure.replace("_", " ")
            rows.append(row | {"here": here, "reference": there, "result": place})
    return Table(f"Whether each mean lies within the published reference's interval. {_INTERVALS}", rows)


def missing(results: Results) -> Table:
    rows: list[dict[str, Cell]] = [
        {
            "task": results.label(str(task)),
            "method": str(method),
            "missing": len(runs),
            "split/seed": ", ".join(f"{split}/{seed}" for split, seed in runs[REPEAT].to_numpy()),
        }
        for (task, method), runs in results.missing.groupby(["task", "method"])
    ]
    return Table("Runs that a sweep planned, but that have no readable result.", rows)


def _wins(gaps: pd.Series) -> str:
    return f"{wins(gaps)} of {interval(gaps).splits}"

"""The paper's six claims, and the rules that turn results into verdicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from reports.results import BASELINES, CELEBA, CLASSIFIER, NORM, READINGS, REPEAT, Results, rows_of
from reports.statistics import Interval, interval, paired, wins

SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_RUN = OUTCOMES = ("supported", "contradicted", "inconclusive", "not run")
COMPARABLE_WITHIN = 0.05
PAPER_SPLITS, PAPER_SEEDS = 4, 3


@dataclass(frozen=True)
class Verdict:
    outcome: str
    evidence: list[str]
    caveat: str = ""  # how the grid behind it falls short


@dataclass(frozen=True)
class Claim:
    number: int
    statement: str
    rule: str
    task: str
    figure: str  # the name of the figure that shows it
    judge: Callable[[Results, str, str], Verdict]  # of the results, the task and a reading of GP_LCB


def beats_baselines(results: Results, task: str, reading: str, seeds: int = PAPER_SEEDS) -> Verdict:
    differences = {rival: _difference(results, task, reading, rival) for rival in BASELINES}
    present = {rival: scores for rival, scores in differences.items() if len(scores)}
    if not present:
        return _not_run(results, task, [reading, *BASELINES])
    outcomes = {_below_zero(interval(scores)) for scores in differences.values()}
    outcome = _outcome(supported=outcomes == {SUPPORTED}, contradicted=CONTRADICTED in outcomes)
    evidence = [_paired_evidence(reading, rival, scores) for rival, scores in present.items()]
    return Verdict(outcome, evidence, _caveat(results, task, [reading, *BASELINES], [*present.values()], seeds))


def translations_hurt(results: Results, task: str, reading: str) -> Verdict:
    methods = ["baseline", "translate"]
    scores = _difference(results, task, *methods)
    if scores.empty:
        return _not_run(results, task, methods)
    evidence = [_paired_evidence("baseline", "translate", scores)]
    return Verdict(_below_zero(interval(scores)), evidence, _caveat(results, task, methods, [scores]))


def avoids_translations(results: Results, task: str, reading: str) -> Verdict:
    notes = rows_of(results.notes, task=task, method=reading)
    shares = notes.pivot(index=[*REPEAT, "round"], columns="name", values="value")
    if "pool/translate" not in shares:
        return _not_run(results, task, [reading], "noted no translations in its pool")
    rounds = notes["round"].max() + 1
    later = shares[shares.index.get_level_values("round") >= rounds // 2]
    later = later[later.filter(regex="^picked/").sum(axis="columns") > 0]
    if later.empty:
        return _not_run(results, task, [reading], "noted no picks")
    # A kind that a round never picked need not be noted.
    per_run = later.reindex(columns=["picked/translate", "pool/translate"]).fillna(0).groupby(REPEAT).mean()
    picked, threshold = per_run["picked/translate"], per_run["pool/translate"] / 2
    evidence = [
        f"translations' share of later picks: {interval(picked).with_ends()}",
        f"half their share of the pool: {interval(threshold).mean:.3f}",
    ]
    outcome = _below_zero(interval(picked - threshold))
    return Verdict(outcome, evidence, _caveat(results, task, [reading], [picked]))


def naive_is_comparable(results: Results, task: str, reading: str) -> Verdict:
    scores = _difference(results, task, "naive", reading, "mean_regret")
    if scores.empty:
        return _not_run(results, task, ["naive", reading])
    gap = interval(scores)
    outcome = _outcome(
        supported=gap.low >= -COMPARABLE_WITHIN and gap.high <= COMPARABLE_WITHIN,
        contradicted=gap.low > COMPARABLE_WITHIN or gap.high < -COMPARABLE_WITHIN,
    )
    evidence = [f"mean regret of naive less {reading}: {gap.with_ends()}"]
    return Verdict(outcome, evidence, _caveat(results, task, ["naive", reading], [scores]))


def scores_separate(results: Results, task: str, reading: str) -> Verdict:
    probes = rows_of(results.probes, task=task, method=reading)
    means = probes.groupby([*REPEAT, "round", "name"])["value"].mean().unstack("name")
    means = means.reindex(columns=["lowest", "highest"]).dropna()
    # The task is minimised, so a score that tells good from bad makes this positive.
    gaps = (means["lowest"] - means["highest"]).unstack("round").sort_index(axis="columns")
    if len(gaps.columns) < 2:
        return _not_run(results, task, [reading], "has true values of its augmentations for under two rounds")
    first, last = gaps.iloc[:, 0], gaps.iloc[:, -1]
    growth = paired(last, first)
    evidence = [
        f"gap in the first round: {interval(first).mean:.3g}; in the last: {interval(last).mean:.3g}",
        f"growth: {interval(growth).with_ends()}",
    ]
    return Verdict(_below_zero(interval(-growth)), evidence, _caveat(results, task, [reading], [growth]))


_BEATS_ALL = "Supported if it beats all four; contradicted if one of them beats it."
CLAIMS = (
    Claim(1, "GP_LCB beats the four baselines on MNIST-Norm", _BEATS_ALL, NORM, "figure1", beats_baselines),
    Claim(
        2,
        "Translations hurt on MNIST-Norm",
        "Supported if baseline beats translate; contradicted if translate beats baseline.",
        NORM,
        "figure1",
        translations_hurt,
    ),
    Claim(
        3,
        "GP_LCB learns not to pick translations on MNIST-Norm",
        "Supported if the interval of their share of picks, over the later half of the rounds, is below "
        "half their share of the pool; contradicted if it is above.",
        NORM,
        "picks",
        avoids_translations,
    ),
    Claim(
        4,
        "Naive is comparable to GP_LCB on MNIST-Classifier",
        f"Supported if the interval of the difference in mean regret is within ±{COMPARABLE_WITHIN}; "
        "contradicted if it is wholly outside.",
        CLASSIFIER,
        "figure1",
        naive_is_comparable,
    ),
    Claim(
        5,
        "High- and low-scored augmentations separate as optimisation proceeds on MNIST-Norm",
        "The gap is the mean true value of the lowest-scored less that of the highest-scored. Supported if "
        "the interval of its growth from the first round to the last is above zero; contradicted if below.",
        NORM,
        "figure2",
        scores_separate,
    ),
    Claim(6, "GP_LCB beats the four baselines on CelebA-Norm", _BEATS_ALL, CELEBA, "figure4", beats_baselines),
)

Verdicts = dict[Claim, dict[str, Verdict]]


def judge_claims(results: Results) -> Verdicts:
    """Each claim's verdict under each reading of GP_LCB."""
    return {claim: {reading: claim.judge(results, claim.task, reading) for reading in READINGS} for claim in CLAIMS}


def worded(claim: Claim, results: Results) -> str:
    """The claim, with the data that it was tried on where that varies."""
    on_celeba = claim.task == CELEBA and CELEBA in results.sources
    return f"{claim.statement} ({results.sources[CELEBA]})" if on_celeba else claim.statement


def _difference(results: Results, task: str, first: str, second: str, measure: str = "final_regret") -> pd.Series:
    return paired(results.scores(task, first, measure), results.scores(task, second, measure))


def _outcome(*, supported: bool, contradicted: bool) -> str:
    return CONTRADICTED if contradicted else SUPPORTED if supported else INCONCLUSIVE


def _below_zero(estimate: Interval) -> str:
    return _outcome(supported=estimate.high < 0, contradicted=estimate.low > 0)


def _paired_evidence(first: str, second: str, scores: pd.Series) -> str:
    gap = interval(scores)
    return f"{first} less {second}: {gap.with_ends()}, lower on {wins(scores)} of {gap.splits} splits"


def _absent(results: Results, task: str, methods: Sequence[str]) -> list[str]:
    present = results.methods(task)
    return [method for method in methods if method not in present]


def _not_run(results: Results, task: str, methods: Sequence[str], lack: str = "") -> Verdict:
    if task not in results.tasks:
        return Verdict(NOT_RUN, [f"no runs on {task}"])
    if absent := _absent(results, task, methods):
        return Verdict(NOT_RUN, [f"no runs of {', '.join(absent)}"])
    return Verdict(NOT_RUN, [f"{methods[0]} {lack}" if lack else "the methods share no split and seed"])


def _caveat(
    results: Results, task: str, methods: Sequence[str], used: list[pd.Series], seeds: int = PAPER_SEEDS
) -> str:
    faults = []
    if absent := _absent(results, task, methods):
        faults.append(f"no runs of {', '.join(absent)}")
    if missing := rows_of(results.missing, task=task)["method"].isin(methods).sum():
        faults.append(f"planned runs missing: {missing}")
    if min((scores.groupby(level="split").size() >= seeds).sum() for scores in used) < PAPER_SPLITS:
        faults.append(f"under {PAPER_SPLITS} splits x {seeds} seeds")
    return f"incomplete grid ({'; '.join(faults)})" if faults else ""

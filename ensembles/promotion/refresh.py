"""The refresh: may the champion's recipe, trained on newer rows too, replace it?

Unlike a challenger, it gets the benefit of the doubt: it passes unless it is shown worse.
"""

import json
from dataclasses import replace
from functools import partial

import numpy as np

from ..evaluation.problem import Problem
from ..gate.rows import MIN_GROUPS, MIN_ORDERED_ROWS, MIN_ROWS
from ..gate.verdict import Verdict
from ..report.text import command
from ..studies.schema import CHAMPION
from ..tracking.layout import PROFILE_FILE
from ..tracking.loading import LoggedModel
from .case import Case
from .checks import check_rows
from .checks_profile import Profile
from .fairness import keeps_its_rows, why_no_refit
from .judging import Pairing, judge_pairing
from .served import inputs_of, new_to, predict_table, servable

HEAVY_LOSS_PERCENT = 25


def findings_on(problem: Problem, champion: LoggedModel) -> list[str]:
    """What is wrong with the table's rows, judged by what the champion knows."""
    origin, rows, stored = problem.origin, problem.usable_rows, champion.read(PROFILE_FILE)
    new = np.ones(len(problem.sample), dtype=bool)
    if champion.provenance is not None:
        new = new_to(problem, champion)
    predicted = None
    if len(fresh := rows[new[rows]]):
        served, predicted = servable(problem, champion, fresh)
        rows = np.union1d(rows[~new[rows]], fresh[served])
    findings = check_rows(
        Profile.from_dict(json.loads(stored)) if stored else None,
        inputs_of(problem, champion).take(rows),
        partial(predict_table, champion, problem.sample.classes),
        ~new[rows],
        target=origin.target or "y",
        times=None if origin.times is None else origin.times.iloc[rows],
        accepted=origin.accepted,
        predicted=predicted,
    )
    return [finding.message for finding in findings]


def rows_to_wait_for(problem: Problem) -> int:
    """The fewest new rows that count as new evidence: those that a test needs."""
    return MIN_ORDERED_ROWS if problem.folds.design == "ordered" else MIN_ROWS


def may_refresh(case: Case) -> bool:
    """Whether there is a champion to retrain, and the study lets it be."""
    champion = case.champion
    return bool(champion and case.gate.refresh and not (case.as_logged or why_no_refit(champion)))


def why_it_waits(case: Case) -> str | None:
    """Why a refresh is not due yet, or None if it is."""
    champion, problem = case.champion, case.problem
    if champion is None or champion.provenance is None:
        adopt = command("adopt", problem.name, "--trained-on", "TABLE")
        return f"The champion is refreshed only once its training rows are known: run {adopt}."
    count, needed = new_to(problem, champion).sum(), rows_to_wait_for(problem)
    if count == 0:
        return "No row is new to the champion."
    return f"A refresh waits for {needed} new rows; there are {count}." if count < needed else None


def judge_refresh(case: Case) -> tuple[Verdict, Pairing | None]:
    """Test the retrained recipe against the served champion, on rows that are new to both."""
    problem, champion, margin = case.problem, case.champion, case.gate.refresh_margin
    assert champion is not None
    new = new_to(problem, champion)
    rows, retrained = problem.folds.holdout, case.refit
    # The refit can serve as the trial only if it knows the old rows and half of the new ones.
    refit_serves = rows_to_wait_for(problem) <= len(rows) <= new.sum() / 2 and new[rows].all()
    refit_serves &= len(problem.folds.train) + len(rows) == len(problem.usable_rows)
    if not (refit_serves or retrained.error):
        rows = _trial_rows(problem, np.flatnonzero(new))
        retrained = case.retrain(np.setdiff1d(problem.usable_rows, rows), rows)
    if retrained.holdout is None:
        return Verdict.blocked(f"The champion cannot be retrained ({retrained.error})."), None
    served, answers = servable(problem, champion, rows)
    rows = rows[served]
    pairing = Pairing(rows, retrained.holdout.take(served), answers)
    rule = replace(case.rule, margin=0.0, equivalence=None)
    test = judge_pairing(_testable(problem, rows), rule, CHAMPION, pairing, non_inferiority=margin)
    opening = f"The champion's recipe was retrained with {new.sum():,} new rows."
    if test.outcome == "blocked":
        return replace(test, notes=[opening, *test.notes]), None
    if not keeps_its_rows(problem, champion) and not margin:
        passed = test.passed
        ruling = "This table lacks much of what the champion was trained on, so it had to win"
        ruling += "." if passed else ", and was not shown to."
    elif margin:
        passed = test.passed
        ruling = f"It was {'' if passed else 'not '}shown to lose less than {margin:g}."
    else:
        # The gate's caution protects whoever is tested, so a large loss needs only the bare test.
        heavy = test.gain_percent < -HEAVY_LOSS_PERCENT and test.p > 1 - rule.alpha
        passed = not (test.outcome == "worse" or heavy)
        ruling = (
            "A refresh passes unless it is worse beyond chance."
            if passed
            else "That is worse beyond chance."
        )
    theirs, metric = test.champion_score, problem.metric
    scores = (
        f"On {len(rows):,} rows new to both, it scores {theirs + metric.sign * test.gain:.4g} in "
        f"{metric.name} against {theirs:.4g} for the served champion"
    )
    if np.isfinite(share := test.gain_percent):
        scores += f" ({abs(share):.1f}% {'worse' if share < 0 else 'better'})"
    comparison = test.comparison if margin else "refresh"
    notes = [opening, f"{scores}.", ruling]
    verdict = replace(test, passed=passed, comparison=comparison, notes=notes, rows_needed=None)
    return verdict, pairing


def _trial_rows(problem: Problem, new: np.ndarray) -> np.ndarray:
    """The later half of the new rows, so that the trial fit can learn from the earlier half."""
    for _, test in problem.sample.layout.take(new).hold_out(0.5):
        if len(test) >= rows_to_wait_for(problem):
            return new[test]
    return new


def _testable(problem: Problem, rows: np.ndarray) -> Problem:
    """The problem, without its groups if `rows` hold too few of them to test on.

    That narrows the error, which only makes a worse retraining easier to see.
    """
    layout = problem.sample.layout
    if layout.groups is None or len(np.unique(layout.groups[rows])) >= MIN_GROUPS:
        return problem
    return replace(problem, sample=replace(problem.sample, layout=replace(layout, groups=None)))

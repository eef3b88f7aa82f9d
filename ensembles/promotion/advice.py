"""What an evaluation found, and the advice that follows from it."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from ..data.findings import rows as count_rows
from ..gate.verdict import Verdict
from ..models.intervals import Coverage
from ..report.text import command
from .later_rows import INTERVAL

CHAMPION, CHALLENGER, PREVIOUS = "champion", "challenger", "previous"
Action = Literal["keep", "promote", "rollback", "retrain", "mend"]

_TITLES = {
    CHAMPION: "The champion",
    CHALLENGER: "The challenger",
    PREVIOUS: "The previous champion",
}


@dataclass(frozen=True)
class Evaluation:
    """How the served models did on later rows, and what to do about it.

    The roles are ``"champion"``, ``"challenger"`` (in Staging) and ``"previous"`` (the champion
    before this one). A role is absent where there is no such model, or no row for it.

    Attributes
    ----------
    name : str
        The registered model.
    rows : int
        The rows that were new to the champion and, if they have labels, to this series.
    metric : str or None
        The champion's metric. None without labels.
    scores : dict of str to dict of str to float
        For each role, its score on this call's rows in that metric and in the usual ones.
    versions : dict of str to int
        Each role's version.
    promised : dict of str to float
        Each role's score on held-out rows when it was registered.
    verdicts : dict of str to Verdict
        The challenger and the previous champion against the champion, on all later rows so far.
    falls_short : bool
        Whether the champion's error on all later rows so far is shown to be over a quarter above
        what was promised.
    coverage : Coverage or None
        How often a regressor's 90% intervals held the truth.
    findings : list of str
        What is wrong with the rows.
    action : {"keep", "promote", "rollback", "retrain", "mend"}
        The advice in one word.
    advice : str
        The advice in sentences, with the command to run.
    notes : list of str
        What could not be scored, checked or counted, and why.
    run_id : str
        The MLflow run that charts the series.

    Examples
    --------
    >>> Evaluation("churn", 0).to_dict()["advice"]
    'Keep the champion.'
    """

    name: str
    rows: int
    metric: str | None = None
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)
    promised: dict[str, float] = field(default_factory=dict)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    falls_short: bool = False
    coverage: Coverage | None = None
    findings: list[str] = field(default_factory=list)
    action: Action = "keep"
    advice: str = "Keep the champion."
    notes: list[str] = field(default_factory=list)
    run_id: str = ""

    def to_dict(self) -> dict[str, Any]:
        """The evaluation as strict JSON, as `--json` prints it."""
        record = asdict(self) | {"verdicts": {k: v.to_dict() for k, v in self.verdicts.items()}}
        return dict(json.loads(json.dumps(record), parse_constant=lambda _: None))

    def figures(self) -> dict[str, float]:
        """This call's point in each chart of the series."""
        metric = str(self.metric)
        figures = {f"{role}_{metric}": scores[metric] for role, scores in self.scores.items()}
        if CHAMPION in self.scores and CHAMPION in self.promised:
            figures[f"promised_{metric}"] = self.promised[CHAMPION]
        for role, verdict in self.verdicts.items():
            low, high = verdict.bounds
            gains = {"gain": verdict.gain, "gain_low": low, "gain_high": high}
            figures |= {f"{role}_{name}": value for name, value in gains.items()}
        if self.coverage:
            figures["interval_coverage"] = self.coverage.share
        counts = {"rows": self.rows, "findings": len(self.findings)}
        return figures | counts | {"champion_version": self.versions[CHAMPION]}

    def sentences(self) -> list[str]:
        """The evaluation in words, what matters most first."""
        rows = count_rows(self.rows).replace(" ", " new ")
        if self.metric:
            opening = f"Scored {self.name} on {rows}."
        else:
            opening = f"Checked {rows} for {self.name}."
        if not self.rows:
            opening = f"No row is new: {self.name} was trained or already evaluated on them all."
        lines = [f"{opening} {self.advice}", *self.findings, *map(self._scored, self.scores)]
        if self.coverage:
            lines.append(
                f"Its {INTERVAL:.0%} intervals held {self.coverage.share:.0%} of the true values."
            )
        lines += [f"On later rows so far: {verdict.reason}" for verdict in self.verdicts.values()]
        return lines + self.notes

    def _scored(self, role: str) -> str:
        score = self.scores[role][str(self.metric)]
        result = f"scores {score:.4g} in" if math.isfinite(score) else "cannot be scored here in"
        promise = f"; {self.promised[role]:.4g} was promised" if role in self.promised else ""
        return f"{_TITLES[role]} (version {self.versions[role]}) {result} {self.metric}{promise}."


def advised(evaluation: Evaluation) -> Evaluation:
    """The evaluation with the advice that follows from it."""
    name = evaluation.name
    won = {role: one for role, one in evaluation.verdicts.items() if one.passed}
    best = max(won, key=lambda role: won[role].gain, default=None)
    action: Action
    if best == PREVIOUS:
        action = "rollback"
        advice = f"Roll back: the previous champion has done better. Run {command(action, name)}."
    elif evaluation.findings:
        action, advice = "mend", "Mend the rows: they fail their checks."
    elif best == CHALLENGER:
        action = "promote"
        advice = f"Promote the challenger: it has won on later rows. Run {command(action, name)}."
    elif evaluation.falls_short:
        action = "retrain"
        advice = "Retrain on the newer rows: the champion does clearly worse than was promised."
    else:
        return evaluation
    return replace(evaluation, action=action, advice=advice)

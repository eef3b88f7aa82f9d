"""The gate and its rivals. Each rule takes a `Trial` and returns whom it promotes, or None."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from ensembles.gate.folds import judge_folds
from ensembles.gate.verdict import Rule

from .calibration_worlds import shape_of

ALPHA = Rule().alpha


@dataclass(frozen=True)
class Trial:
    """One simulated challenge. `challengers` and `inner` are (challengers, folds)."""

    challengers: np.ndarray
    champion: np.ndarray
    n_train: float
    n_test: float
    design: str
    repeats: int
    inner: np.ndarray | None

    def among(self, challengers):
        return replace(self, challengers=np.atleast_2d(challengers))

    def best(self):
        return self.challengers.mean(axis=1).argmax()


def trials_of(world, scores, design, challengers, handicap=0):
    first = len(world.handicaps)
    return [
        Trial(
            table[first : first + challengers],
            table[handicap],
            *scores[f"{design} sizes"][number],
            world.design,
            shape_of(design)[1],
            scores["inner"][number] if world.nested else None,
        )
        for number, table in enumerate(scores[design])
    ]


def gate(trial, correction="max_t", attempt=1):
    verdict = judge_folds(
        {str(number): scores for number, scores in enumerate(trial.challengers)},
        trial.champion,
        n_train=trial.n_train,
        n_test=trial.n_test,
        metric="score",
        rule=Rule(correction=correction),
        design=trial.design,
        repeats=trial.repeats,
        attempt=attempt,
    )
    return int(verdict.challenger) if verdict.passed else None


def gate_with_holm(trial):
    return gate(trial, "holm")


def one_at_a_time(trial):
    """Each challenger is a new attempt on the same folds, until one passes."""
    for number, scores in enumerate(trial.challengers):
        if gate(trial.among(scores), attempt=number + 1) is not None:
            return number
    return None


def nomination(trial):
    """Test the choice made inside each fold as one challenger, then promote the best mean."""
    chosen = np.take_along_axis(trial.challengers, trial.inner.argmax(axis=0)[None], axis=0)
    return None if gate(trial.among(chosen)) is None else trial.best()


def textbook_holm(trial):
    """The corrected t-test and Holm, with no further allowance for the design."""
    p = _p_values(trial, trial.n_test / trial.n_train)
    return p.argmin() if p.min() * len(p) <= ALPHA else None


def plain_ttest(trial):
    """A paired t-test of the best mean, as though folds were independent."""
    return trial.best() if _p_values(trial, 0)[trial.best()] <= ALPHA else None


def best_mean(trial):
    return trial.best() if trial.challengers[trial.best()].mean() > trial.champion.mean() else None


def rate(rule, trials):
    return np.mean([rule(trial) is not None for trial in trials])


def _p_values(trial, overlap):
    gains = trial.challengers - trial.champion
    folds = gains.shape[1]
    errors = np.sqrt(gains.var(axis=1, ddof=1) * (1 / folds + overlap))
    return stdtr(folds - 1, -gains.mean(axis=1) / errors.clip(1e-300))

"""Finding stretches of rows whose labels were shuffled or swapped."""

import warnings
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestRegressor

from ..models.prediction import Prediction
from ..models.sample import Sample
from ..models.splits import SEED
from .checks_gaps import FEWEST_ROWS

MOST_CLASSES, MOST_FOREST_ROWS = 12, 3000
# Each suspect stretch may cost the fit of a small forest.
MOST_SUSPECTS = 4
# The key of the figures that are about all classes together, or about a numeric target.
OVERALL = ""


@dataclass(frozen=True)
class Answers:
    """Labels and predictions in row order, with one column for each class or one for numbers."""

    actual: np.ndarray
    predicted: np.ndarray
    classes: list[str]

    @classmethod
    def of(cls, sample: Sample, prediction: Prediction) -> "Answers":
        if sample.classes is None:
            return cls(sample.y[:, None], prediction.point[:, None].astype(float), [])
        largest = np.sort(np.argsort(-np.bincount(sample.y), kind="stable")[:MOST_CLASSES])
        called = prediction.point[:, None] == largest
        predicted = called if prediction.proba is None else prediction.proba[:, largest]
        actual = sample.y[:, None] == largest
        names = [str(label) for label in sample.classes[largest]]
        return cls(actual.astype(float), predicted.astype(float), names)

    def __len__(self) -> int:
        return len(self.actual)

    def take(self, rows: np.ndarray | slice) -> "Answers":
        return Answers(self.actual[rows], self.predicted[rows], self.classes)

    def ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """Both sides between 0 and 1, so that no outlier decides a correlation."""
        actual = self.actual if self.classes else _ranks(self.actual)
        return actual, _ranks(np.nan_to_num(self.predicted))

    def parts(self) -> dict[str, list[int]]:
        """The columns to test together: all of them, and each class where there are several."""
        each = {name: [place] for place, name in enumerate(self.classes)}
        return {OVERALL: list(range(self.actual.shape[1]))} | (each if len(each) > 2 else {})

    def squared_errors(self) -> np.ndarray:
        return np.asarray(((self.actual - self.predicted) ** 2).sum(axis=1))


@dataclass(frozen=True)
class Skill:
    """The rank correlation of labels with honest predictions, and the variance of each."""

    correlation: float
    label_variance: float
    prediction_variance: float


@dataclass(frozen=True)
class LabelFault:
    rows: slice
    flipped: bool
    correlation: float
    usual: float


def measure_skill(answers: Answers) -> dict[str, Skill]:
    whole = _Windows(answers, np.array([0]), np.array([len(answers)]))
    return {
        name: Skill(*(float(figure[0]) for figure in whole.figures(part)))
        for name, part in answers.parts().items()
    }


def find_label_fault(
    answers: Answers, features: pd.DataFrame, skills: dict[str, Skill], shortest: int
) -> LabelFault | None:
    """The stretch of at least `shortest` rows that shows a fault most clearly, if there is one.

    Labels that have stopped following the model but still follow the features have drifted.
    That is what a refresh is for, so it is no fault.
    """
    for rows, part, usual in islice(suspect_stretches(answers, skills, shortest), MOST_SUSPECTS):
        stretch = answers.take(rows)
        found = measure_skill(stretch)[part].correlation
        if _follows_the_opposite(stretch, part, usual):
            return LabelFault(rows, True, found, usual)
        if _is_noise(stretch, features.iloc[rows], part, usual):
            return LabelFault(rows, False, found, usual)
    return None


def suspect_stretches(
    answers: Answers, skills: dict[str, Skill], shortest: int
) -> list[tuple[slice, str, float]]:
    """Separate stretches where the usual correlation is gone, the clearest first.

    Each comes with the part of the answers that shows it, and the correlation that was due.
    """
    starts, stops = _stretches(len(answers), max(shortest, FEWEST_ROWS))
    windows = _Windows(answers, starts, stops)
    root = np.sqrt(windows.independent_rows)
    # A batch most often starts the new rows, or ends them. Any other place is one of many.
    places = np.where(stops == len(answers), 1.2, len(answers) / (stops - starts))
    places[starts == 0] = 1
    needed = 2.6 + np.sqrt(3 * np.log(places))
    found: list[tuple[float, int, str, float]] = []
    for name, part in answers.parts().items():
        if name not in skills or skills[name].correlation <= 0:
            continue
        correlation, labels, predictions = windows.figures(part)
        known = skills[name]
        # Rows that are much alike, or that hold few of a class, correlate less by nature.
        signal = known.correlation**2 * _share(predictions, known.prediction_variance)
        signal *= _share(labels, known.label_variance) if answers.classes else 1
        due = np.sqrt(signal / (signal + 1 - known.correlation**2 + 1e-12))
        evidence = (due - correlation) * root - needed - (name != OVERALL)
        gone = (correlation < np.maximum(due / 5, 2.5 / root)) & (due > 0) & (evidence > 0)
        # A flipped batch comes before a longer stretch in which clean rows cancel it out.
        evidence += 2 * np.maximum(-correlation * root - 1, 0)
        found += [(evidence[at], int(at), name, due[at]) for at in np.flatnonzero(gone)]
    taken, suspects = np.zeros(len(answers), dtype=bool), []
    for _, at, name, usual in sorted(found, reverse=True):
        rows = slice(int(starts[at]), int(stops[at]))
        if not taken[rows].any():
            taken[rows] = True
            suspects.append((rows, name, float(usual)))
    return suspects


def forest_answers(answers: Answers, features: pd.DataFrame) -> Answers:
    """A small forest's out-of-bag predictions: how well these labels can be learnt at all."""
    rows = np.unique(np.linspace(0, len(answers) - 1, MOST_FOREST_ROWS).astype(int))
    answers = answers.take(rows)
    target = answers.ranks()[0]
    forest = RandomForestRegressor(
        30, min_samples_leaf=5, max_features=0.4, max_samples=0.6, oob_score=True, random_state=SEED
    )
    with warnings.catch_warnings(action="ignore"):
        forest.fit(features.iloc[rows].rank().fillna(0).to_numpy(), target)
    return Answers(answers.actual, forest.oob_prediction_.reshape(target.shape), answers.classes)


def _follows_the_opposite(stretch: Answers, part: str, usual: float) -> bool:
    """Whether labels run against the predictions, or with those of another class."""
    actual, predicted = (_standardised(side) for side in stretch.ranks())
    matrix = actual.T @ predicted / len(stretch)
    if stretch.classes:
        others = np.where(np.eye(len(matrix)), -1, matrix).max(axis=1)
        opposite = others[stretch.parts()[part]].mean()
    else:
        opposite = -matrix[0, 0]
    return bool(opposite > max(usual / 2, 2 / len(stretch) ** 0.5))


def _is_noise(stretch: Answers, features: pd.DataFrame, part: str, usual: float) -> bool:
    """Whether the labels follow neither their neighbours nor the features."""
    labels = _standardised(stretch.ranks()[0][:, stretch.parts()[part]])
    steps = np.diff(labels[:, 0])
    is_sorted = not stretch.classes and steps.min() * steps.max() >= 0
    if is_sorted or (labels[1:] * labels[:-1]).mean() > max(0.2, 3 / len(stretch) ** 0.5):
        return False
    if features.empty:
        return True
    learnt = forest_answers(stretch, features)
    return measure_skill(learnt)[part].correlation < max(usual / 2, 2.5 / len(learnt) ** 0.5)


def _stretches(count: int, shortest: int) -> tuple[np.ndarray, np.ndarray]:
    """Starts and stops of overlapping stretches of every size, finely graded at both ends."""
    starts, stops = [np.zeros(1, dtype=int)], [np.array([count])]
    for step in range(int(np.log(max(count / shortest, 1)) / np.log(1.05)) + 1):
        size = int(shortest * 1.05**step)
        inner = np.append(np.arange(0, count - size, size // 4), count - size)
        starts.append(inner[[0, -1]] if step % 6 else inner)
        stops.append(starts[-1] + size)
    start, stop = np.concatenate(starts), np.concatenate(stops)
    usable = (start >= 0) & (stop <= count) & (stop - start >= shortest)
    return start[usable], stop[usable]


class _Windows:
    """Covariances and variances within many stretches at once, from running sums."""

    def __init__(self, answers: Answers, starts: np.ndarray, stops: np.ndarray) -> None:
        def mean(values: np.ndarray) -> np.ndarray:
            sums = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
            return np.asarray((sums[stops] - sums[starts]) / (stops - starts)[:, None])

        def covariance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
            return np.asarray(mean(one * other) - mean(one) * mean(other))

        actual, predicted = answers.ranks()
        raw = np.nan_to_num(answers.predicted - answers.predicted[0])
        pairs = (actual, predicted), (actual, actual), (predicted, predicted), (raw, raw)
        self._moments = np.array([covariance(*pair) for pair in pairs])
        # Labels that resemble their neighbours say less than their number suggests.
        steps = mean(np.diff(actual, axis=0, prepend=actual[:1]) ** 2).sum(axis=1)
        unlike = np.clip(steps / (2 * self._moments[1].sum(axis=1) + 1e-12), 0, 1)
        self.independent_rows = np.maximum((stops - starts) * unlike / (2 - unlike), 1)

    def figures(self, part: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each stretch, the fields of a `Skill`."""
        both, labels, ranks, predictions = self._moments[:, :, part]
        spread = np.sqrt(np.maximum(labels * ranks, 0)).sum(axis=1)
        correlation = both.sum(axis=1) / np.where(spread > 1e-9, spread, np.inf)
        return correlation, labels.sum(axis=1), predictions.sum(axis=1)


def _share(variance: np.ndarray, known: float) -> np.ndarray:
    return np.clip(variance / (known or np.inf), 0, 1)


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.asarray(rankdata(values, axis=0) / len(values))


def _standardised(values: np.ndarray) -> np.ndarray:
    spread = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf))

"""Fitted preprocessing: from a table's floats to the matrix that an estimator takes."""

from typing import Any

import numpy as np
from scipy import sparse

from .levels import Effects, Levels, TargetMeans
from .sample import Sample
from .table import DATE, PROBABILITY, TEXT, Table
from .text_features import TextSummary, Tfidf, summarise

# The most levels of a column that get a vector of their own, and the fewest rows that teach one.
EMBEDDED_LEVELS = 2000, 3
MAX_CLASSES_FOR_TARGET_MEANS = 10
SOFT_CLIP = 3.0
# Trees take the level of the future from at least this share of the latest rows, or this many.
LATEST_SHARE, LATEST_ROWS = 0.04, 200
# Beside TF-IDF, whose rows have length 1, a standardised column is scaled by this.
BESIDE_TEXT = 0.15
CODED, _CLIPPED = ("codes", "effects"), ("clipped", "embedded", "tfidf")
_SCALED = ("standard", *_CLIPPED)


class Encoder:
    """Turns a table into an estimator's matrix: expands dates and text, fills gaps, and scales.

    - `codes`: categories as ordered codes, for trees.
    - `effects`: `codes`, with the `Effects` of crowded columns in place of their target means.
    - `onehot`: one column a category.
    - `standard`: `onehot`, with numbers standardised.
    - `clipped`: `standard`, with outliers squeezed, for kernels.
    - `embedded`: `clipped`, with crowded columns last and as codes, which a net can look up.
    - `tfidf`: `clipped`, with free text as sparse TF-IDF, for linear models. In the other styles
      it is summarised in a few columns.
    """

    def __init__(self, style: str, keep_missing: bool) -> None:
        self.style, self.keep_missing = style, keep_missing
        # What stands for the levels of crowded columns: their target means, or their effects.
        self.of_levels: TargetMeans | Effects | None = None

    def fit_transform(self, sample: Sample, values: np.ndarray) -> Any:
        """`values` are those of the sample's table, with any noise added."""
        columns = sample.table.columns
        kinds = np.array(columns.kinds)
        self.plain, self.dates = np.flatnonzero(kinds != TEXT), np.flatnonzero(kinds == DATE)
        self.texts = np.flatnonzero(kinds == TEXT)
        limits = EMBEDDED_LEVELS if self.style == "embedded" else ()
        self.levels = {place: Levels(values[:, place], sample, *limits) for place in self.texts}
        self.crowded = [place for place, levels in self.levels.items() if levels.crowded]
        self.coded = [*self.texts] if self.style in CODED else self.crowded if limits else []
        time = sample.layout.time if self.style in CODED else None
        self.ceilings = None if time is None else _ceilings(values[:, self.plain], time)
        learn = self._learn_effects if self.style == "effects" else self._learn_target_means
        learnt = [learn(values, sample), self._learn_summary(sample)]
        numbers = self._numbers(values, learnt)
        self._learn_gaps(numbers)
        numbers = self._filled(numbers)
        if self.style in _SCALED:
            self._learn_scale(numbers, np.flatnonzero(kinds[self.plain] == PROBABILITY))
        matrix = self._finished(numbers, values)
        self.tfidf = Tfidf() if self.style == "tfidf" and columns.counted else None
        if self.keep_missing and (empty := np.isnan(matrix).all(axis=0)).any():
            # scikit-learn's histogram boosting fails on a column with no values.
            matrix = np.where(empty, 0, matrix)
        if self.tfidf is None:
            return matrix
        return _beside(self.tfidf.fit_transform(sample.table.words()), matrix)

    def transform(self, table: Table) -> Any:
        values = table.values()
        learnt = [
            self.of_levels.transform(values[:, self.crowded]) if self.of_levels else None,
            self.summary.transform(table) if self.summary else None,
        ]
        matrix = self._finished(self._filled(self._numbers(values, learnt)), values)
        return _beside(self.tfidf.transform(table.words()), matrix) if self.tfidf else matrix

    def category_places(self, width: int) -> list[int]:
        """Which columns of the encoded matrix hold category codes."""
        return list(range(width - len(self.coded), width))

    def _learn_effects(self, values: np.ndarray, sample: Sample) -> np.ndarray | None:
        rest = [place for place in range(values.shape[1]) if place not in self.crowded]
        self.crowded = [place for place in self.crowded if _recurs(values[:, place])]
        if not self.crowded:
            return None
        narrow = sample.on(sample.table.select(rest))
        others = Encoder("clipped", False).fit_transform(narrow, values[:, rest])
        self.of_levels = Effects(values[:, self.crowded], others, sample)
        return self.of_levels.transform(values[:, self.crowded])

    def _learn_target_means(self, values: np.ndarray, sample: Sample) -> np.ndarray | None:
        text = sample.table.columns.places(sample.table.columns.free_text)
        self.crowded = [place for place in self.crowded if place not in text]
        splits = sample.layout.shuffled().folds(5) if len(self.crowded) else []
        classes = 0 if sample.classes is None else len(np.unique(sample.y))
        if not splits or classes > MAX_CLASSES_FOR_TARGET_MEANS:
            return None
        self.of_levels = TargetMeans()
        return self.of_levels.fit_transform(values[:, self.crowded], sample.y, classes > 2, splits)

    def _learn_summary(self, sample: Sample) -> np.ndarray | None:
        self.summary: TextSummary | None = None
        if self.style == "tfidf" or not sample.table.columns.counted:
            return None
        self.summary, features = summarise(sample)
        return features

    def _numbers(self, values: np.ndarray, learnt: list[np.ndarray | None]) -> np.ndarray:
        parts = [values[:, self.plain] if len(self.texts) else values]
        if self.ceilings is not None:
            parts = [np.minimum(parts[0], self.ceilings)]
        parts += [_calendar(values[:, place]) for place in self.dates]
        parts += [part for part in learnt if part is not None]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _learn_gaps(self, numbers: np.ndarray) -> None:
        if self.keep_missing:
            return
        missing = np.isnan(numbers)
        self.gappy = np.flatnonzero(missing.any(axis=0))
        some = numbers[:: max(1, len(numbers) // 10_000)]
        empty = np.isnan(some).all(axis=0)
        median = np.nanmedian if len(self.gappy) else np.median
        self.fill = median(np.where(empty, 0, some), axis=0)

    def _filled(self, numbers: np.ndarray) -> np.ndarray:
        if self.keep_missing:
            return numbers
        missing = np.isnan(numbers)
        if missing.any():
            numbers = np.where(missing, self.fill, numbers)
        return np.hstack([numbers, missing[:, self.gappy]]) if len(self.gappy) else numbers

    def _learn_scale(self, numbers: np.ndarray, unscaled: np.ndarray) -> None:
        self.centre, self.spread = numbers.mean(axis=0), numbers.std(axis=0)
        self.spread[self.spread <= 1e-12 * np.abs(self.centre)] = 1
        self.centre[unscaled], self.spread[unscaled] = 0, 1

    def _finished(self, numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        if self.style in _SCALED:
            numbers = numbers - self.centre
            numbers /= self.spread
        if self.style in _CLIPPED:
            numbers /= np.sqrt(1 + (numbers / SOFT_CLIP) ** 2)
        if not self.levels:
            return numbers
        spread = {place: one for place, one in self.levels.items() if place not in self.coded}
        starts = numbers.shape[1] + np.cumsum([0, *(one.count for one in spread.values())])
        matrix = np.zeros((len(values), starts[-1] + len(self.coded)))
        matrix[:, : starts[0]] = numbers
        for start, (place, levels) in zip(starts, spread.items(), strict=False):
            codes = levels.codes(values[:, place])
            # Pooled and unseen categories get no column.
            rows = np.flatnonzero(codes < levels.count)
            matrix[rows, start + codes[rows]] = 1
        for column, place in enumerate(self.coded, starts[-1]):
            matrix[:, column] = self.levels[place].codes(values[:, place])
        return matrix


def _ceilings(numbers: np.ndarray, time: np.ndarray) -> np.ndarray:
    """A ceiling for each column that only rises with time, such as a date. Others get infinity.

    A tree gives all later dates the level of its last cut. Without a ceiling, that can be the level
    of one odd day at the end of the table.
    """
    ordered = numbers[time.argsort(kind="stable")]
    latest = int(np.clip(LATEST_SHARE * len(time), 1, LATEST_ROWS))
    return np.where((ordered[1:] >= ordered[:-1]).all(axis=0), ordered[-latest], np.inf)


def _recurs(hashes: np.ndarray) -> bool:
    """Whether a good share of the cells are repeats, unlike those of a column of reviews."""
    return len(np.unique(hashes)) < 0.7 * len(hashes)


def _beside(blocks: list[sparse.csr_array], matrix: np.ndarray) -> sparse.csr_array:
    text = [block / np.sqrt(len(blocks)) for block in blocks]
    return sparse.hstack([*text, sparse.csr_array(matrix * BESIDE_TEXT)], format="csr")


def _calendar(days: np.ndarray) -> np.ndarray:
    """Expand days into weekday, hour, day of month, and a point on the year's circle."""
    whole = np.floor(days)
    date = np.nan_to_num(whole).astype(np.int64).astype("datetime64[D]")
    day_of_month = (date - date.astype("datetime64[M]")).astype(float) + whole * 0
    angle = 2 * np.pi * days / 365.2425
    parts = [(whole + 3) % 7, (days - whole) * 24, day_of_month, np.sin(angle), np.cos(angle)]
    return np.column_stack(parts)

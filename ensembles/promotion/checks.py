"""Checking a table against what the champion knows, before anything learns from it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..data.findings import Finding
from ..data.names import find, option
from ..models.prediction import Prediction
from ..models.sample import Sample
from ..models.table import Table
from .checks_gaps import FEWEST_ROWS, constant_stretch, empty_stretch
from .checks_labels import OVERALL, Answers, find_label_fault, measure_skill
from .checks_profile import ColumnProfile, Features, Predict, Profile, in_order
from .checks_units import UnitChange, changed_units, rewritten_units

MOST_ROWS_TRIED, MOST_SEEN_ROWS = 1000, 20_000


def check_rows(
    profile: Profile | None,
    rows: Sample | Table,
    predict: Predict,
    seen: np.ndarray,
    *,
    target: str = "y",
    times: Any = None,
    accepted: Collection[str] = (),
    predicted: Prediction | None = None,
) -> list[Finding]:
    """Find spoilt labels, other units, and important columns gone empty or constant.

    `rows` is the whole table as the champion takes it, with or without labels, and `seen` marks
    its training rows. Of those only the labels are checked. A champion without a profile gets
    one from them. `times` names the period in a finding. `predicted` is the champion's answer
    for the other rows, as the table orders them, if the caller has it already.
    """
    sample, table = (rows, rows.table) if isinstance(rows, Sample) else (None, rows)
    times = None if times is None else pd.Series(times).reset_index(drop=True)
    time = None if times is None else pd.factorize(times, sort=True)[0]
    if sample is not None and sample.layout.time is not None:
        time = sample.layout.time
    features = Features(table.raw())
    new_rows, old_rows = (in_order(np.flatnonzero(mask), time) for mask in (~seen, seen))
    if predicted is not None:
        predicted = predicted.take(np.searchsorted(np.flatnonzero(~seen), new_rows))
    new = _Part(new_rows, features, sample, predict, target, times, predicted)
    stride = max(1, -(-len(old_rows) // MOST_SEEN_ROWS))
    old = replace(new, rows=old_rows[::stride], predicted=None)

    def held(findings: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in findings if not find(finding.columns[0], accepted)]

    in_labels, labelled = [], sample is not None
    if sample is not None and profile is None:
        in_labels = held((old if old.enough else new).contradictions(trained_on=old.enough))
        profile = Profile.of(sample.take(old_rows), predict, None) if old.enough else None
    elif labelled and profile and old.enough:
        in_labels = held(old.rewritten_labels(profile, stride))
    if profile is None or not new.enough:
        return in_labels[:1]
    in_columns = list(new.column_faults(profile, continues=old.enough))
    findings = held(in_columns)
    # Good labels look shuffled once a column that explained them is lost, even if that is accepted.
    if labelled and not findings and all(finding.kind == "units" for finding in in_columns):
        findings = held(new.new_label_faults(profile))
    target_is_named = any(finding.columns == [target] for finding in findings)
    return findings if target_is_named else findings + in_labels[:1]


@dataclass(frozen=True)
class _Part:
    """The new or the seen rows of a table, in order."""

    rows: np.ndarray
    features: Features
    sample: Sample | None
    predict: Predict
    target: str
    times: pd.Series | None
    predicted: Prediction | None

    @property
    def enough(self) -> bool:
        return len(self.rows) >= FEWEST_ROWS

    @cached_property
    def answers(self) -> Answers:
        assert self.sample is not None
        sample = self.sample.take(self.rows)
        if self.predicted is not None:
            return Answers.of(sample, self.predicted)
        return Answers.of(sample, self.predict(sample.table.raw()))

    def column_faults(self, profile: Profile, continues: bool) -> Iterator[Finding]:
        """New rows' columns that are empty, constant or in other units, the target among them.

        `continues` says that the rows follow seen ones in the table.
        """
        names = self._columns(profile)
        for name in names:
            known, (values, numeric) = profile.columns[name], self.features.column(name, self.rows)
            empty = known.important and empty_stretch(values, known.gaps)
            if empty and not self._is_outage(empty, names, profile):
                share = np.isnan(values[empty]).mean()
                what = f"is empty in {share:.0%} of the rows"
                usual = f"It was empty in {known.gaps.empty_share:.0%} of the champion's."
                yield self._finding("empty", name, what, empty, usual)
            else:
                known = known if numeric else replace(known, magnitude=None)
                yield from self._value_faults(name, values, known, continues)
        if self.sample is not None:
            values, expected = self.sample.y[self.rows].astype(float), self.answers.predicted[:, 0]
            yield from self._value_faults(self.target, values, profile.target, continues, expected)

    def new_label_faults(self, profile: Profile) -> Iterator[Finding]:
        """New rows whose labels are shuffled or flipped."""
        # A short lapse is bad luck more often than a fault, and does a large table no harm.
        lapse = np.clip(profile.longest_lapse, profile.rows // 200, profile.rows // 20)
        yield from self._label_faults(profile, min(int(lapse), len(self.rows)))

    def rewritten_labels(self, profile: Profile, stride: int) -> Iterator[Finding]:
        """Faults in the labels of seen rows, of which these are one in every `stride`."""
        if known := profile.target.magnitude:
            actual = self.answers.actual[:, 0].astype(float)
            if change := rewritten_units(actual, known, self.answers.predicted[:, 0]):
                yield self._other_units(self.target, change)
        shortest = max(2 * profile.longest_lapse // stride, len(self.rows) // 50)
        yield from self._label_faults(profile, min(shortest, len(self.rows)))

    def contradictions(self, trained_on: bool) -> Iterator[Finding]:
        """Faults of the target that show without a profile, from the predictions alone."""
        if not self.enough:
            return
        answers, everywhere = self.answers, slice(0, len(self.rows))
        correlation = measure_skill(answers)[OVERALL].correlation
        strength = correlation * len(answers) ** 0.5
        # On its own training rows, a model correlates about as much as its predictions vary.
        due = min(1, (answers.predicted.var(0).sum() / (answers.actual.var(0).sum() or 1)) ** 0.5)
        if trained_on and due * len(answers) ** 0.5 > 8 and abs(correlation) < due / 5:
            what = "has lost the labels that the champion learnt"
            yield self._finding("labels", self.target, what, everywhere, "They may be shuffled.")
        elif strength < -4 and correlation < -0.1:
            what = "runs against the champion's predictions"
            yield self._finding("labels", self.target, what, everywhere, "They may be flipped.")
        elif not answers.classes and strength > 4:
            actual, predicted = answers.actual[:, 0], answers.predicted[:, 0]
            factor = np.abs(actual).mean() / np.abs(predicted).mean()
            errors = actual - predicted
            bias = min(abs(errors.mean()), abs(np.median(errors))) / actual.std()
            # Predictions of a target around zero are smaller than it by their correlation.
            far = not 1 / 8 < factor < 8 / correlation
            if far or (trained_on and bias > 0.4):
                yield self._other_units(self.target, UnitChange(everywhere, factor))

    def _value_faults(
        self,
        name: str,
        values: np.ndarray,
        known: ColumnProfile,
        continues: bool,
        expected: np.ndarray | None = None,
    ) -> Iterator[Finding]:
        if known.important and (constant := constant_stretch(values, known.gaps)):
            usual = (
                f"The champion never saw one last over {known.gaps.longest_constant:,} in a row."
            )
            yield self._finding("constant", name, "has a single value", constant, usual)
        elif known.magnitude:
            change = changed_units(values, known.magnitude, continues, expected)
            if change and self._is_borne_out(name, change):
                yield self._other_units(name, change)

    def _is_borne_out(self, name: str, change: UnitChange) -> bool:
        """Whether a change stands, given the champion's fit with the feature converted back."""
        if change.belief == "certain" or name == self.target:
            return True
        if self.sample is None:
            return change.belief == "likely"
        tried = np.arange(len(self.rows))[change.rows][:MOST_ROWS_TRIED]
        rows = self.rows[tried]
        X = self.features.altered(rows, {name: self.features.column(name, rows)[0] / change.factor})
        as_given = self.answers.take(tried).squared_errors()
        gains = as_given - Answers.of(self.sample.take(rows), self.predict(X)).squared_errors()
        if change.belief == "likely":
            return bool(gains.mean() > -0.5 * as_given.mean())
        # A season has such steps too, and a false finding would hold every later run.
        return bool(gains.mean() > max(0.05 * as_given.mean(), 3 * gains.std() / len(rows) ** 0.5))

    def _label_faults(self, profile: Profile, lapse: int) -> Iterator[Finding]:
        features = self.features.floats(self._columns(profile), self.rows)
        if fault := find_label_fault(self.answers, features, profile.skills, lapse):
            what = "seems to have " + ("flipped" if fault.flipped else "shuffled") + " labels"
            figures = (
                f"Their correlation with the champion's predictions is {fault.correlation:.2f}, "
                f"where {fault.usual:.2f} is usual."
            )
            yield self._finding("labels", self.target, what, fault.rows, figures)

    def _columns(self, profile: Profile) -> list[str]:
        return [name for name in profile.columns if name in self.features.names]

    def _is_outage(self, empty: slice, names: list[str], profile: Profile) -> bool:
        """Whether most columns were empty together for a short while, as when a device is off."""
        rows = self.rows[empty]
        if len(rows) > profile.rows / 10 or len(rows) > 0.9 * len(self.rows):
            return False
        shares = self.features.floats(names, rows).isna().mean()
        return bool((shares > 0.3).sum() >= max(3, len(names) / 2))

    def _other_units(self, name: str, change: UnitChange) -> Finding:
        factor = float(f"{max(change.factor, 1 / change.factor):.2g}")
        way = "larger" if change.factor > 1 else "smaller"
        size = f"Its values are about {factor:,g} times {way} than before."
        return self._finding("units", name, "seems to be in other units", change.rows, size)

    def _finding(self, kind: str, name: str, what: str, stretch: slice, detail: str) -> Finding:
        subject = "The target" if name == self.target else "The column"
        message = (
            f"{subject} {name!r} {what} {self._period(self.rows[stretch])}. {detail} "
            f"Mend the table, or if the change is real, pass {option('--accept', [name])}."
        )
        return Finding(kind, message, [name])

    def _period(self, rows: np.ndarray) -> str:
        if self.times is None:
            return f"from row {rows.min() + 1:,} to row {rows.max() + 1:,}"
        first, last = (str(self.times[row]).removesuffix(" 00:00:00") for row in rows[[0, -1]])
        return f"at {first}" if first == last else f"from {first} to {last}"

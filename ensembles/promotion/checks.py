"""Checking a table against what the champion knows, before anything learns from it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..data.findings import Finding
from ..data.names import find, option
from ..models.sample import Sample
from ..models.table import Table
from .checks_gaps import FEWEST_ROWS, constant_stretch, empty_stretch
from .checks_labels import OVERALL, Answers, find_label_fault, measure_skill
from .checks_profile import ColumnProfile, Features, Predict, Profile, in_order
from .checks_units import UnitChange, Units, unit_changes

# The least sudden factor, beyond a column's usual jumps, that is tried as a change of units.
LEAST_FEATURE_FACTOR, LEAST_TARGET_FACTOR = 1.3, 1.8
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
) -> list[Finding]:
    """Find spoilt labels, other units, and important columns gone empty or constant.

    `rows` is the whole table as the champion takes it, with or without labels, and `seen` marks
    its training rows. Of those only the labels are checked. A champion without a profile gets
    one from them. `times` names the period in a finding.
    """
    sample, table = (rows, rows.table) if isinstance(rows, Sample) else (None, rows)
    times = None if times is None else pd.Series(times).reset_index(drop=True)
    time = None if times is None else pd.factorize(times, sort=True)[0]
    if sample is not None and sample.layout.time is not None:
        time = sample.layout.time
    features = Features(table.raw())
    new, old = (
        _Part(in_order(np.flatnonzero(mask), time), features, sample, predict, target, times)
        for mask in (~seen, seen)
    )
    findings: list[Finding] = []
    if sample is not None and profile is None:
        findings += (old if old.enough else new).contradictions(trained_on=old.enough)
        if old.enough:
            profile = Profile.of(sample.take(old.rows), predict, None)
    if profile is not None and new.enough:
        findings += new.faults(profile)
    if profile is not None and sample is not None and old.enough:
        findings += old.rewritten_labels(profile)
    first = {finding.columns[0]: finding for finding in reversed(findings)}
    return [
        finding
        for finding in findings
        if finding is first[finding.columns[0]] and not find(finding.columns[0], accepted)
    ]


@dataclass(frozen=True)
class _Part:
    """The new or the seen rows of a table, in order."""

    rows: np.ndarray
    features: Features
    sample: Sample | None
    predict: Predict
    target: str
    times: pd.Series | None

    @property
    def enough(self) -> bool:
        return len(self.rows) >= FEWEST_ROWS

    @cached_property
    def answers(self) -> Answers:
        return self._answers_on(self.rows, {})

    def faults(self, profile: Profile) -> list[Finding]:
        """Everything that is wrong with new rows."""
        # A short lapse is bad luck more often than a fault, and does a large table no harm.
        lapse = np.clip(profile.longest_lapse, profile.rows // 200, profile.rows // 20)
        labels = list(self._label_faults(profile, min(int(lapse), len(self.rows))))
        # Labels that are in doubt cannot settle a doubt about a column.
        part = replace(self, sample=None) if labels else self
        names, findings = self._columns(profile), []
        for name in names:
            known, (values, numeric) = profile.columns[name], self.features.column(name, self.rows)
            empty = known.important and empty_stretch(values, known.gaps)
            if empty and not self._is_outage(empty, names, profile):
                share = np.isnan(values[empty]).mean()
                what = f"is empty in {share:.0%} of the rows"
                usual = f"It was empty in {known.gaps.empty_share:.0%} of the champion's."
                findings.append(self._finding("empty", name, what, empty, usual))
            else:
                findings += part._value_faults(name, values, known, numeric, profile.rows)
        if self.sample is None:
            return findings
        values = self.sample.y[self.rows].astype(float)
        target = part._value_faults(self.target, values, profile.target, True, profile.rows)
        # A spoilt feature spoils the predictions that the labels were held against.
        return [*findings, *target, *([] if findings else labels)]

    def rewritten_labels(self, profile: Profile) -> Iterator[Finding]:
        assert self.sample is not None
        if units := profile.target.units:
            values = self.sample.y[self.rows]
            lowest, highest = units.scales[0].lowest_size, units.scales[0].highest_size
            for change in unit_changes(values, units, LEAST_TARGET_FACTOR):
                stretch = np.abs(values[change.rows])
                # A jump that the champion was trained on has been accepted.
                known = lowest <= np.log(stretch[stretch > 0]).mean() <= highest
                whole = len(stretch) > 0.9 * len(values)
                if (whole or not known) and self._undoing_helps(self.target, change, units):
                    yield self._other_units(self.target, change)
        stride = -(-len(self.rows) // MOST_SEEN_ROWS)
        thinned = replace(self, rows=self.rows[::stride])
        shortest = max(2 * profile.longest_lapse, len(self.rows) // 50)
        yield from thinned._label_faults(profile, min(shortest, len(self.rows)) // stride)

    def contradictions(self, trained_on: bool) -> Iterator[Finding]:
        """Faults of the target that show without a profile, from the predictions alone."""
        if not self.enough:
            return
        part = replace(self, rows=self.rows[:: -(-len(self.rows) // MOST_SEEN_ROWS)])
        answers, everywhere = part.answers, slice(0, len(self.rows))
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
                yield self._other_units(self.target, UnitChange(everywhere, factor, True))

    def _value_faults(
        self, name: str, values: np.ndarray, known: ColumnProfile, numeric: bool, trained: int
    ) -> Iterator[Finding]:
        if known.important and (constant := constant_stretch(values, known.gaps)):
            usual = (
                f"The champion never saw one last over {known.gaps.longest_constant:,} in a row."
            )
            yield self._finding("constant", name, "has a single value", constant, usual)
        elif numeric and known.units:
            least = LEAST_TARGET_FACTOR if name == self.target else LEAST_FEATURE_FACTOR
            for change in unit_changes(values, known.units, least):
                # A burst of prices looks like other units too, but it passes.
                lasts = len(values[change.rows]) >= min(trained / 25, 0.9 * len(values))
                if change.certain or (lasts and self._undoing_helps(name, change, known.units)):
                    yield self._other_units(name, change)
                    return

    def _label_faults(self, profile: Profile, lapse: int) -> Iterator[Finding]:
        if self.sample is None:
            return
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

    def _undoing_helps(self, name: str, change: UnitChange, known: Units) -> bool:
        """Whether the champion fits the labels clearly better with the column converted back."""
        if self.sample is None:
            return False
        rows = self.rows[change.rows][:MOST_ROWS_TRIED]
        as_given = self._answers_on(rows, {})
        if name == self.target:
            undone = [replace(as_given, actual=as_given.actual / change.factor)]
        else:
            values = self.features.column(name, rows)[0]
            standard = (values - np.nanmean(values)) / (np.nanstd(values) or 1)
            ways = values / change.factor, known.mean + known.spread * standard
            undone = [self._answers_on(rows, {name: way}) for way in ways]
        before = as_given.squared_errors()
        least = (0.5 if name == self.target else 0.05) * before.mean()
        gains = [before - answers.squared_errors() for answers in undone]
        return any(gain.mean() > max(least, 3 * gain.std() / len(gain) ** 0.5) for gain in gains)

    def _answers_on(self, rows: np.ndarray, columns: dict[str, np.ndarray]) -> Answers:
        assert self.sample is not None
        sample = self.sample.take(rows)
        X = self.features.altered(rows, columns) if columns else sample.table.raw()
        return Answers.of(sample, self.predict(X))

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

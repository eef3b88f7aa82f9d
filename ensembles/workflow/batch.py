"""Preparing later rows, with or without labels, as a problem under the champion's contract."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length, column_or_1d

from ..data.names import find, listed, resolve
from ..data.origin import Origin
from ..data.provenance import GROUPS
from ..data.sources import Source
from ..data.spec import Task
from ..data.target import choose_task, has_target
from ..errors import UserError
from ..evaluation.choosing import checked_metric
from ..evaluation.folds import NO_ROWS, Folds
from ..evaluation.problem import Problem
from ..models.labels import find_class
from ..models.metrics import Metric, get_metric
from ..models.sample import Sample
from ..models.table import Table, as_frame
from ..promotion.served import predict_rows
from ..tracking.contract import Contract, scorer_of
from ..tracking.loading import LoggedModel
from .model_rows import check_width, read_for

ROLES = ("group", "time", "weight")


@dataclass(frozen=True)
class Batch:
    """Rows as they were given. `roles` holds each row's group, time and weight, where known."""

    X: Any
    y: pd.Series | None
    roles: dict[str, pd.Series]
    origin: Origin

    @classmethod
    def read(
        cls, champion: LoggedModel, contract: Contract | None, source: Source, target: str | None
    ) -> "Batch":
        """Read a table as the champion's training table was read. `target` names its labels."""
        terms = contract or Contract("")
        wanted = target or champion.about.get("target") or terms.target
        text = [terms.group, wanted if _classifies(champion) else None]
        frame, reading = read_for(champion, source, list(filter(None, text)))
        names = list(frame)
        column = resolve(target, names, "the target") if target else find(wanted or "", names)
        origin = Origin(frame, source=reading.name, target=wanted)
        X = frame if column is None else frame.drop(columns=column)
        y = None if column is None else frame[column].where(has_target(frame[column]))
        check_width(champion, list(X), reading.name)
        return cls(X, y, _roles(X, contract, {}), origin)

    @classmethod
    def of(cls, contract: Contract | None, X: Any, y: Any, given: dict[str, Any]) -> "Batch":
        """Take scikit-learn's arguments. `given` overrides the columns that the contract names."""
        X = np.asarray(X) if isinstance(X, list) else as_frame(X)
        try:
            check_consistent_length(X, y, *given.values())
            labels = None if y is None else pd.Series(column_or_1d(np.asarray(y))).infer_objects()
        except (TypeError, ValueError) as error:
            raise UserError(f"X and y cannot be used: {error}") from None
        if not np.shape(X)[0]:
            raise UserError("X has no rows.")
        origin = Origin(X, target=contract.target if contract else None)
        return cls(X, labels, _roles(X, contract, given), origin)

    def problems(
        self, name: str, models: list[LoggedModel], contract: Contract | None, accepted: list[str]
    ) -> tuple[Problem, Problem | None]:
        """All the rows for the checks, and those with labels for the scores, in order of time.

        `models` starts with the champion. Unless every row has a label, the first problem takes
        the champion's own answers for labels, and accepts them unchecked.
        """
        order = np.arange(np.shape(self.X)[0])
        if "time" in self.roles:
            order = self.roles["time"].sort_values(kind="stable").index.to_numpy()
        labelled = NO_ROWS if self.y is None else order[self.y.notna().to_numpy()[order]]
        scored = None
        if self.y is not None and len(labelled):
            y, classes = _coded(self.y.iloc[labelled], models)
            scored = self._problem(name, labelled, y, classes, accepted)
            scored = replace(scored, metric=_metric(scored.sample, models[0], contract))
            if len(labelled) == len(order):
                return scored, scored
        elif models[0].estimator is None:
            raise UserError(
                "The champion is a bare function, which can be evaluated only with labels. "
                "Name their column with --target."
            )
        classes = scored.sample.classes if scored else _classes_of(models)
        accepted = [*accepted, self.origin.target or "y"]
        blank = self._problem(name, order, np.zeros(len(order), dtype=int), classes, accepted)
        answers = predict_rows(blank, models[0], np.arange(len(order))).point
        return self._problem(name, order, answers, classes, accepted), scored

    def _problem(
        self,
        name: str,
        rows: np.ndarray,
        y: np.ndarray,
        classes: np.ndarray | None,
        accepted: list[str],
    ) -> Problem:
        roles = {role: self.roles[role].iloc[rows] for role in self.roles}
        X, (group, time, weight) = Table(self.X).take(rows).raw(), map(roles.get, ROLES)
        try:
            sample = Sample.of(X, y, False, weight, group, time)
        except ValueError as error:
            raise UserError(f"These rows cannot be used: {error}") from None
        origin = replace(
            self.origin,
            frame=X,
            keys={} if group is None else {GROUPS: group},
            times=time,
            accepted=accepted,
        )
        folds = Folds(np.arange(len(rows)), NO_ROWS, [], "shuffled")
        sample = sample if classes is None else replace(sample, y=y, classes=classes)
        return Problem(name, sample, folds, get_metric("rmse"), origin)


def _roles(X: Any, contract: Contract | None, given: dict[str, Any]) -> dict[str, pd.Series]:
    """Each role's values: those given, or else the column that the contract names."""
    roles, names = {}, list(map(str, getattr(X, "columns", ())))
    for role in ROLES:
        column = find(getattr(contract, role, None) or "", names)
        values = given.get(role)
        if values is None and column:
            values = X.iloc[:, names.index(column)]
        if values is not None:
            roles[role] = pd.Series(np.asarray(values))
    if "time" in roles:
        roles["time"] = roles["time"].ffill().bfill()
    if "group" in roles:
        roles["group"] = roles["group"].astype(str).fillna("")
    return roles


def _classifies(model: LoggedModel) -> bool:
    return hasattr(model.estimator, "__sklearn_tags__") and is_classifier(model.estimator)


def _classes_of(models: list[LoggedModel]) -> np.ndarray | None:
    """The champion's classes and any that only another model has, or None for a regressor."""
    if not _classifies(models[0]):
        return None
    others = (model.estimator.classes_ for model in models[1:] if _classifies(model))
    return _extended(models[0].estimator.classes_, (label for one in others for label in one))


def _extended(classes: np.ndarray, labels: Iterable[Any]) -> np.ndarray:
    new = [label for label in dict.fromkeys(labels) if find_class(label, classes) is None]
    return np.array([*classes, *new], dtype=object) if new else classes


def _coded(y: pd.Series, models: list[LoggedModel]) -> tuple[np.ndarray, np.ndarray | None]:
    """The labels as numbers, or as positions among the models' classes and any new ones."""
    y = y.rename(y.name or "y")
    known = _classes_of(models)
    if known is None:
        task: Task | None = "regression" if models[0].estimator is not None else None
        if choose_task(y.astype(str) if y.dtype == object else y, task)[0] == "regression":
            return y.to_numpy(float), None
        known = np.unique(y)
    codes, labels = pd.factorize(y)
    if all(find_class(label, known) is None for label in labels):
        raise UserError(
            f"The labels are {listed(labels, 4)}, but the champion predicts {listed(known, 4)}. "
            "Write them as it does."
        )
    classes = _extended(known, labels)
    return np.array([find_class(label, classes) for label in labels])[codes], classes


def _metric(sample: Sample, champion: LoggedModel, contract: Contract | None) -> Metric:
    """The contract's metric, or the usual one for somebody else's champion."""
    if contract is None:
        labels_only = sample.classes is not None and not hasattr(
            champion.estimator, "predict_proba"
        )
        return checked_metric("accuracy" if labels_only else None, sample)
    if (scoring := contract.scoring or scorer_of(champion)) is None:
        raise UserError(
            f"The champion was promoted on the scorer {contract.metric!r}, which it does not hold. "
            "Challenge it once with that scorer, or leave the labels out to run the checks alone."
        )
    return checked_metric(scoring, sample, contract.positive, contract.costs)

"""The stored series of a model's evaluations: one run, whose metrics gain a step with each call."""

import io
import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
from mlflow.entities import Metric

from ..errors import UserError
from ..report.markdown import escape_markdown
from .connection import unless_missing
from .contract import contract_of, promised
from .layout import DESCRIPTION
from .loading import LoggedModel
from .lock import Lock
from .runs import Record, Tracker

FORMAT = 1
# On the registered model, so that the series follows it when it is renamed and ends with it.
SERIES_TAG = "ensembles.evaluations"
LEDGER_FILE = "evaluations.npz"


@dataclass(frozen=True)
class Ledger:
    """What earlier evaluations have counted.

    `counted` has a hash of each row, under the columns that were hashed. `evidence` has the
    running totals for each pair of models.
    """

    calls: int = 0
    counted: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)
    evidence: dict[str, Any] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        about = {"format": FORMAT, "calls": self.calls, "evidence": self.evidence}
        text, stream = json.dumps(about | {"columns": list(self.counted)}), io.BytesIO()
        np.savez(stream, *self.counted.values(), about=text)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Ledger":
        with np.load(io.BytesIO(content)) as stored:
            about = json.loads(stored["about"].item())
            if about["format"] > FORMAT:
                raise UserError("This model was evaluated by a newer release. Upgrade.")
            counted = {tuple(key): stored[f"arr_{n}"] for n, key in enumerate(about["columns"])}
        return cls(about["calls"], counted, about["evidence"])


@dataclass(frozen=True)
class Series:
    """The run that holds a model's evaluations, and its ledger."""

    tracker: Tracker
    run_id: str
    ledger: Ledger

    def extend(
        self, ledger: Ledger, figures: Mapping[str, float], sentences: list[str], table: str
    ) -> None:
        """Store the new ledger, add a step to each figure's chart, and describe the run."""
        # The ledger comes first: an interruption then loses a point, and counts no row twice.
        self.tracker.log(self.run_id, Record(files={LEDGER_FILE: ledger.to_bytes()}))
        now = int(time.time() * 1000)
        points = [Metric(k, v, now, ledger.calls) for k, v in figures.items() if math.isfinite(v)]
        self.tracker.client.log_batch(self.run_id, points, synchronous=True)
        step = f"Step {ledger.calls} of the charts: {table}, on {datetime.now(UTC):%Y-%m-%d}."
        text = "\n\n".join(map(escape_markdown, [sentences[0], step, *sentences[1:]]))
        self.tracker.log(self.run_id, Record(tags={DESCRIPTION: text[:5000]}))


@contextmanager
def open_series(tracker: Tracker) -> Iterator[Series]:
    """The model's series, which nobody else extends meanwhile. A deleted one starts anew."""
    client, name = tracker.client, tracker.name
    # Not the registry's lock, so that a long evaluation keeps no promotion waiting.
    with Lock(client, f"{name}__evaluation"):
        run_id = client.get_registered_model(name).tags.get(SERIES_TAG)
        run = unless_missing(client.get_run, run_id) if run_id else None
        if run is None or run.info.lifecycle_stage != "active":
            run = client.create_run(tracker.experiment_id, run_name=f"{name} evaluations")
            client.update_run(run.info.run_id, status="FINISHED")
            client.set_registered_model_tag(name, SERIES_TAG, run.info.run_id)
        content = tracker.read(run.info.run_id, LEDGER_FILE)
        yield Series(tracker, run.info.run_id, Ledger.from_bytes(content) if content else Ledger())


def promise_in(tracker: Tracker, model: LoggedModel, metric: str | None) -> float | None:
    """The model's held-out score in this metric when it was registered, if that is on record."""
    if metric is None or not (contract := contract_of(tracker, model)):
        return None
    if contract.metric == metric and (score := promised(model)) is not None:
        return score
    run = tracker.find(model.run_id) if model.run_id else None
    scores = run.data.metrics if run else {}
    score = scores.get(f"holdout_{metric}", scores.get(f"cv_mean_{metric}", math.nan))
    return score if math.isfinite(score) else None

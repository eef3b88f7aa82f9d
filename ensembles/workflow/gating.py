"""`challenge` for models that no study describes: an estimator in Python, or a logged model."""

from collections.abc import Mapping
from typing import Any

from ..errors import UserError
from ..evaluation.cache import FitCache
from ..evaluation.engine import Candidate, Result
from ..evaluation.fingerprints import digest
from ..evaluation.pools import Compute
from ..evaluation.runner import Runner
from ..evaluation.scoring import Scoring
from ..gate.verdict import Verdict
from ..studies.files import validated
from ..studies.schema import GateSpec, Holdout
from ..tracking.connection import connect
from ..tracking.registry import Registry
from ..tracking.runs import Record, Tracker
from .challenging import hold_challenge
from .comparing import as_candidates, named_estimators, one_task, refuse_unrefittable
from .contenders import Contender
from .context import Context
from .evidence import Decision
from .fitted import Fitted
from .guardrails import check_guardrails
from .problem import Problem, problem_from_arrays
from .recording import latency_ms
from .stored import Training
from .training import earlier_training, train

CHALLENGER = "challenger"


def challenge(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    name: str,
    scoring: Scoring = None,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    holdout: float = 0.2,
    promote: bool = True,
    alpha: float = 0.05,
    margin: float = 0.0,
    equivalence: float | None = None,
    refresh_margin: float | None = None,
    guardrails: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Verdict:
    """Log `estimator`, test it against the champion of `name`, and promote it if it wins.

    The arguments are those of `compare` and of a study's `gate`. What gets registered is a copy
    of `estimator` fitted on all rows but the `holdout` share.
    """
    models = named_estimators(estimator)
    rule = {"alpha": alpha, "margin": margin, "equivalence": equivalence}
    rule |= {"refresh_margin": refresh_margin}
    problem = problem_from_arrays(
        one_task(models),
        X,
        y,
        name=name,
        holdout=validated(Holdout, {"share": holdout}, "holdout").share,
        gate=validated(GateSpec, {**rule, "guardrails": guardrails or {}}, "challenge"),
        scoring=scoring,
        cv=cv,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
    )
    check_guardrails(problem)
    if refusal := refuse_unrefittable(models):
        return refusal
    client = connect()
    runner = Runner(Compute(n_jobs), FitCache.default())
    command = f"ensembles.challenge(estimator, X, y, name={name!r})"
    context = Context(Tracker(client, name), Registry(client, name), runner, command, promote)
    verdict = _challenge_refits(context, problem, as_candidates(models, problem)).verdict
    assert verdict is not None
    return verdict


def challenge_logged(context: Context, problem: Problem, model: Fitted, as_it_is: bool) -> Decision:
    """A logged model enters by its recipe where it has one, unless it is to be taken `as_it_is`."""
    try:
        view = model.view
    except UserError as error:
        raise UserError(f"{model.pulled.uri} cannot challenge: {error}. Check --model.") from None
    if not (as_it_is or model.why_no_refit):
        return _challenge_refits(context, problem, {CHALLENGER: model.candidate})
    pulled, row = model.pulled, view.table.take(problem.folds.train[:1]).raw()
    timed = problem.gate.guardrails.max_latency_ms
    contender = Contender(
        CHALLENGER,
        "challenger",
        Result(),
        recipe=digest(pulled.identity),
        fingerprint=digest(pulled.identity),
        run_id=pulled.run_id,
        model_id=pulled.model_id,
        size_bytes=pulled.size_bytes,
        latency_ms=latency_ms(pulled.serve, row) if timed else None,
    )
    with context.tracker.run(problem.name, problem.data) as run_id:
        context.tracker.log(run_id, Record({"model": pulled.uri}))
    return hold_challenge(context, problem, Training(run_id, [contender]), model)


def _challenge_refits(
    context: Context, problem: Problem, candidates: dict[str, Candidate]
) -> Decision:
    training = earlier_training(context, problem, candidates, candidates)
    return hold_challenge(
        context, problem, training or train(context, problem, candidates, candidates)
    )

"""`train` and `baseline`: evaluating models and logging each of them."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime

from ..errors import UserError
from ..evaluation.engine import Candidate
from ..evaluation.fingerprints import digest
from ..report.markdown import escape_markdown
from ..report.records import Role
from ..tracking.connection import redact
from ..tracking.history import Event
from ..tracking.loading import PROVENANCE_TAG, Pulled
from ..tracking.registry import Version
from ..tracking.runs import Record, Tracker
from .attempts import describe_data
from .contenders import Contender
from .context import Context
from .options import Plan
from .problem import Problem
from .recording import RECIPE_TAG, record_model, synthetic_tag
from .stored import Training, load_training, training_files

# Values are digests, so that a search for them never holds users' text.
NAME_TAG, INPUT_TAG = "ensembles.training_of", "ensembles.input"
STAMP_TAG = "ensembles.last_trained"


def earlier_training(
    context: Context,
    problem: Problem,
    candidates: dict[str, Candidate],
    challengers: Collection[str],
    plan: Plan | None = None,
) -> Training | None:
    """The run that trained exactly these models on exactly these folds, if there is one."""
    key = _input_key(problem, candidates, challengers, plan)
    if run_id := context.tracker.latest(INPUT_TAG, key, STAMP_TAG):
        with suppress(UserError):
            training = load_training(context.tracker, run_id, problem)
            if all(context.tracker.has_model(one.model_id) for one in training.contenders):
                context.tracker.log(training.run_id, Record(tags=_stamp()))
                return training
    return None


def train(
    context: Context,
    problem: Problem,
    candidates: dict[str, Candidate],
    challengers: Collection[str],
    plan: Plan | None = None,
) -> Training:
    """A parent run with a nested run for each model."""
    tracker = context.tracker
    with tracker.run(problem.name, problem.data) as parent:
        results = context.evaluate(problem, candidates)
        logged: dict[str, Contender] = {}
        for name, candidate in candidates.items():
            role: Role = "challenger" if name in challengers else "learner"
            members = candidate.members or _bagged(plan, name)
            runs = {member: str(logged[member].run_id) for member in members if member in logged}
            logged[name] = record_model(
                tracker, problem, name, role, candidate, results[name], parent, runs
            )
        contenders = list(logged.values())
        tags = _stamp() | synthetic_tag(problem)
        # Only a study's run can be challenged again, so no other may pass for its latest.
        if plan:
            tags[NAME_TAG] = digest(problem.name)
        if not any(result.error for result in results.values()):
            tags[INPUT_TAG] = _input_key(problem, candidates, challengers, plan)
        files = training_files(problem, contenders, plan)
        files["audit.txt"] = "".join(f"{finding}\n" for finding in problem.findings)
        tracker.log(parent, Record(_params(problem), tags=tags, files=files))
    return Training(parent, contenders)


def install_baseline(
    context: Context, problem: Problem, baseline: Candidate
) -> tuple[Contender, str]:
    """Train it, and make it the champion unless there is one by then. Says which happened."""
    name = f"{problem.name} baseline"
    result = context.evaluate_whole(problem, baseline)
    if result.error:
        raise UserError(
            f"The baseline cannot be trained: {result.error}. Check the study and options."
        )
    contender = record_model(context.tracker, problem, name, "champion", baseline, result, None)
    version = register(context, problem, contender)
    event = Event("baseline", run_id=contender.run_id, data=describe_data(problem))
    if context.registry.install_baseline(version, event):
        return (
            contender,
            f"The baseline is version {version.number} of {problem.name}, in Production.",
        )
    return contender, f"{problem.name} got a champion meanwhile, which stays."


def register(
    context: Context, problem: Problem, contender: Contender, fitted: Pulled | None = None
) -> Version:
    """`fitted` is the logged model itself, where it was not trained here."""
    about = f"Logged as {redact(fitted.uri)}." if fitted else f"Trained on {problem.source}."
    tags = {"ensembles.model": contender.name[:250], RECIPE_TAG: contender.recipe}
    if fitted and PROVENANCE_TAG in fitted.tags:
        tags[PROVENANCE_TAG] = fitted.tags[PROVENANCE_TAG]
    return context.registry.register(
        fitted.uri if fitted else contender.uri,
        run_id=contender.run_id,
        model_id=contender.model_id,
        fingerprint=contender.fingerprint,
        tags=tags | synthetic_tag(problem),
        description=escape_markdown(f"{contender.name}. {about}"),
    )


def latest_training(tracker: Tracker, name: str) -> str:
    run = tracker.latest(NAME_TAG, digest(name), STAMP_TAG, everywhere=True)
    if run is None:
        raise UserError(f"Nothing has been trained for {name!r}. Run `ensembles train` first.")
    return run


def _stamp() -> dict[str, str]:
    """A run that is reused becomes the latest again, for a `challenge` that names no run."""
    return {STAMP_TAG: datetime.now(UTC).isoformat(timespec="milliseconds")}


def _bagged(plan: Plan | None, name: str) -> list[str]:
    spec = plan.study.ensembles.get(name) if plan else None
    return [spec.learner] if spec else []


def _params(problem: Problem) -> dict[str, object]:
    return {
        "data": problem.source,
        "rows": len(problem.sample),
        "holdout_rows": len(problem.folds.holdout),
        "folds": problem.folds.describe(),
        "metric": problem.metric.name,
    }


def _input_key(
    problem: Problem,
    candidates: dict[str, Candidate],
    challengers: Collection[str],
    plan: Plan | None,
) -> str:
    models = [(name, one.key, name in challengers) for name, one in candidates.items()]
    keys = {name: key.tolist() for name, key in problem.keys.items()}
    about = problem.name, problem.metric_digest, problem.spelling, problem.findings, plan
    return digest(models, problem.folds.digest, about, keys)

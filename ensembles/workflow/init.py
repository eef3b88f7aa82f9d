"""`init`: the study that `run` would use, as YAML to edit."""

from pathlib import Path
from typing import Any

from ..data.locations import absolute, inside, local_path, relative
from ..errors import UserError
from ..evaluation.problem import Problem
from ..report.screen import Screen
from ..report.text import one_line
from ..studies.files import to_yaml
from ..studies.plan import Plan
from .prepare import prepare

COMMENTS = {
    "name": "The registered model's name.",
    "data": "Paths are relative to this file. Other keys: read, join, derive, features, drop,\n"
    "group, time, weight, positive, accept, test, query.",
    "metric": "What the gate tests: rmse, log_loss or any of scikit-learn's scorers.",
    "holdout": "Rows kept out of the folds, and scored by models that never saw them.",
    "folds": "Every model, the champion too, is scored on the same folds.",
    "feature_sets": "Named sets of columns, for a learner's `features`.",
    "baseline": "Registered as the champion when there is none.",
    "learners": "`model` is a catalogue name or any class's dotted path. Other keys: params,\n"
    "features, encoding, preprocess, bootstrap, noise, search, challenger.",
    "ensembles": "The challengers. Kinds: average, weighted_average, soft_vote, hard_vote,\n"
    "selection, stacking, blending, bagging.",
    "gate": "A challenger must beat the champion by more than `margin`, at level `alpha`.\n"
    "Other keys: equivalence, refresh, refresh_margin, guardrails.",
}


def init(given: Plan, out: Path, screen: Screen) -> None:
    """Audit the table, and write its study to `out`, which must not exist."""
    plan, problem = prepare(given)
    screen.findings(problem)
    lines = [f"# Run with: ensembles run --study {one_line(out.name)}", "#", "# Audit:"]
    lines += [f"# - {one_line(finding)}" for finding in problem.origin.findings]
    for key, value in _document(plan, problem, out.absolute().parent).items():
        if comment := COMMENTS.get(key):
            lines += ["", *(f"# {line}" for line in comment.splitlines())]
        lines.append(to_yaml({key: value}).rstrip())
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")
    except FileExistsError:
        raise UserError(f"{out} already exists. Give --out another name.") from None
    screen.say(f"Wrote {out}.")
    screen.record({"model": problem.name, "study": str(out), "findings": problem.origin.findings})


def _document(plan: Plan, problem: Problem, folder: Path) -> dict[str, Any]:
    task = "classification" if problem.classify else "regression"
    given = plan.study.model_dump(exclude_unset=True)
    data = given["data"] | {"target": problem.origin.target, "task": task}
    if not plan.synthetic:
        source = plan.data or plan.folder
        path = local_path(source)
        in_folder = bool(path and path.is_dir() and data.get("file"))
        tables = source if in_folder else str(path.parent) if path else plan.folder
        table = inside(tables, data["file"]) if in_folder else source
        data = {"file": "", **data} | {"file": relative(table, folder)}
        for join in (join for join in data.get("join", []) if join.get("file")):
            join["file"] = relative(inside(tables, join["file"]), folder)
    if data.get("test"):
        data["test"] = relative(absolute(data["test"], plan.folder), folder)
    models = {
        key: given[key]
        for key in ("feature_sets", "baseline", "learners", "ensembles")
        if given.get(key)
    }
    return {
        "name": plan.study.name,
        "data": data,
        "metric": problem.metric.path,
        **({"costs": given["costs"]} if given.get("costs") else {}),
        "holdout": plan.study.holdout.model_dump(),
        "folds": len(problem.folds.repeats[0]),
        "repeats": len(problem.folds.repeats),
        **models,
        "gate": {"alpha": plan.study.gate.alpha, "margin": plan.study.gate.margin, **given["gate"]},
    }

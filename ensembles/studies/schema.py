"""The schema of a study file: its keys, their types and their defaults."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, FiniteFloat, model_validator

from ..data.spec import DataSpec, Label, Strict
from ..errors import suggest
from ..evaluation.metric_names import is_function_path, needs_of


def _known_metric(name: str) -> str:
    if not is_function_path(name):
        needs_of(name)
    return name


MetricName = Annotated[str, AfterValidator(_known_metric)]
Share = Annotated[float, Field(gt=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Kind = Literal[
    "average",
    "weighted_average",
    "soft_vote",
    "hard_vote",
    "selection",
    "stacking",
    "blending",
    "bagging",
]
CHAMPION, CONSTANT = "champion", "constant_predictor"

# For each kind of ensemble: the keys that it needs, and those that it may have.
_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "average": ({"members"}, {"weights"}),
    "weighted_average": ({"members"}, {"metric"}),
    "soft_vote": ({"members"}, {"weights"}),
    "hard_vote": ({"members"}, {"weights"}),
    "selection": (
        {"members"},
        {"metric", "steps", "min_weight", "min_gain", "calibrate", "tilt_for", "validation"},
    ),
    "stacking": ({"members"}, {"meta", "passthrough"}),
    "blending": ({"members"}, {"meta", "passthrough", "validation"}),
    "bagging": ({"learner"}, {"bags", "rows", "replace_rows", "columns", "replace_columns"}),
}


class Component(Strict):
    """A catalogue name or a class's dotted path, with its parameters."""

    model: str
    params: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given


class SearchSpec(Strict):
    """A grid of parameters to try on inner folds, or a random `trials` of it."""

    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)
    trials: int | None = Field(default=None, ge=1)
    folds: int = Field(default=3, ge=2, le=20)


Encoding = Literal["codes", "effects", "onehot", "standard", "clipped", "embedded", "tfidf", "raw"]


class LearnerSpec(Component):
    """One estimator, with its features, preprocessing and sampling of rows."""

    features: str | None = None
    encoding: Encoding | None = None
    preprocess: list[Component] = []
    bootstrap: int | None = Field(default=None, ge=0)
    noise: Amount = 0.0
    search: SearchSpec | None = None
    challenger: bool = False

    @model_validator(mode="after")
    def _noise_needs_numbers(self) -> Self:
        if self.noise and self.encoding == "raw":
            raise ValueError("`noise` cannot be added to raw columns. Choose another `encoding`")
        return self


class EnsembleSpec(Strict):
    """Members, and the way in which their outputs are combined."""

    kind: Kind
    challenger: bool = True
    members: list[str] = Field(default=[], min_length=1)
    weights: list[Amount] | None = None
    metric: MetricName | None = None
    steps: int = Field(default=25, ge=1, le=1000)
    min_weight: float = Field(default=0.0, ge=0, le=1)
    min_gain: Amount = 0.0
    calibrate: bool = False
    tilt_for: MetricName | None = None
    meta: LearnerSpec | None = None
    passthrough: bool = False
    validation: float | None = Field(default=None, gt=0, lt=1)
    learner: str = ""
    bags: int = Field(default=10, ge=1, le=10_000)
    rows: Share = 1.0
    replace_rows: bool = True
    columns: Share = 1.0
    replace_columns: bool = False

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        needed, optional = _KEYS[self.kind]
        if missing := needed - self.model_fields_set:
            raise ValueError(f"{self.kind} needs `{min(missing)}`")
        if stray := self.model_fields_set - needed - optional - {"kind", "challenger"}:
            valid = ", ".join(sorted(needed | optional))
            raise ValueError(f"{self.kind} takes no `{min(stray)}`. It takes: {valid}")
        if len(set(self.members)) < len(self.members):
            raise ValueError("a member is listed twice. Give it a larger weight instead")
        if self.weights is not None and not (
            len(self.weights) == len(self.members) and any(self.weights)
        ):
            raise ValueError("`weights` needs one number for each member, not all zero")
        return self


class FeatureSet(Strict):
    """The features that are listed, or whose names contain one of the fragments; else all."""

    columns: list[str] = []
    contains: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, given: Any) -> Any:
        return {"columns": given} if isinstance(given, list) else given


class Holdout(Strict):
    """The share of rows that is kept out of the folds."""

    share: float = Field(default=0.2, ge=0, le=0.9)
    keep_groups: bool = True


class Slice(Strict):
    """The rows with certain values in one column, and the fall tolerated on them."""

    column: str
    values: list[str | bool] = Field(min_length=1)
    tolerance: Amount = 0.0


class Guardrails(Strict):
    """Limits that a winner must keep to. Each number is the fall that is tolerated."""

    metrics: dict[MetricName, Amount] = {}
    classes: dict[Label, Amount] = {}
    slices: dict[str, Slice] = {}
    max_size_mb: Positive | None = None
    max_latency_ms: Positive | None = None


class GateSpec(Strict):
    """The settings of the test that a challenger must pass."""

    alpha: float = Field(default=0.05, gt=0, lt=0.5)
    margin: Amount = 0.0
    equivalence: Positive | None = None
    correction: Literal["max_t", "holm"] = "max_t"
    refresh: bool = True
    refresh_margin: Positive | None = None
    guardrails: Guardrails = Guardrails()


class Portfolio(Strict):
    """The models of a study. With none, the automatic portfolio is used."""

    feature_sets: dict[str, FeatureSet] = {}
    learners: dict[str, LearnerSpec] = {}
    ensembles: dict[str, EnsembleSpec] = {}
    baseline: LearnerSpec | None = None

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        known = list(self.learners)
        for name in [*self.learners, *self.ensembles]:
            if name in (CHAMPION, CONSTANT) or (name in self.learners and name in self.ensembles):
                raise ValueError(f"the name {name!r} is taken. Give that model another")
        for name, ensemble in self.ensembles.items():
            for member in ensemble.members:
                _require(f"ensembles.{name}.members", "learner or earlier ensemble", member, known)
            if ensemble.kind == "bagging":
                _require(f"ensembles.{name}.learner", "learner", ensemble.learner, self.learners)
            known.append(name)
        places = {f"learners.{name}": learner for name, learner in self.learners.items()}
        for place, learner in {**places, "baseline": self.baseline}.items():
            if learner and learner.features is not None:
                sets = ["full", *self.feature_sets]
                _require(f"{place}.features", "feature set", learner.features, sets)
        if self.learners and not self.challengers:
            raise ValueError(
                "nothing challenges. Add an ensemble, or `challenger: true` to a learner"
            )
        return self

    @property
    def challengers(self) -> list[str]:
        specs: dict[str, LearnerSpec | EnsembleSpec] = {**self.learners, **self.ensembles}
        return [name for name, spec in specs.items() if spec.challenger]


class Study(Portfolio):
    """Tables, target, metric, learners and ensembles, as a study file gives them."""

    format: Literal[1] = 1
    # A built-in study, from which every section that is not given here is taken.
    extends: str | None = None
    name: str = Field(min_length=1)
    data: DataSpec
    metric: MetricName | None = None
    costs: dict[Label, dict[Label, FiniteFloat]] | None = None
    effort: Literal["fast", "default", "best"] = "default"
    holdout: Holdout = Holdout()
    folds: int | None = Field(default=None, ge=2, le=100)
    repeats: int | None = Field(default=None, ge=1, le=100)
    gate: GateSpec = GateSpec()


def _require(place: str, what: str, name: str, valid: Any) -> None:
    if name not in valid:
        raise ValueError(f"{place}: there is no {what} {name!r}. {suggest(name, valid)}")

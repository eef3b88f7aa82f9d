import mlflow
import numpy as np
import pandas as pd
import pytest
import sklearn
from mlflow.models import infer_signature
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ensembles.promotion.forms import interface_of
from ensembles.promotion.safeguards import breaks_callers, fails_to_reproduce, needs_new_inputs
from ensembles.promotion.served import predict_rows
from ensembles.tracking.loading import LoggedModel
from tests.packages import problem_of, saved
from tests.support import numbers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, y = numbers(200, classes=2)
FITTED = GaussianNB().fit(X, y)


def ours(tmp_path, estimator, problem, champion=None, columns=None):
    heir_of = champion and interface_of(problem, champion)
    return LoggedModel(saved(tmp_path, estimator, problem, columns, heir_of=heir_of))


def in_sklearn_flavor(tmp_path, method, model=FITTED):
    mlflow.sklearn.save_model(
        model,
        tmp_path / "theirs",
        serialization_format="cloudpickle",
        pip_requirements=[],
        pyfunc_predict_fn=method,
        signature=infer_signature(X, getattr(model, method)(X)),
    )
    return LoggedModel(str(tmp_path / "theirs"))


def as_function(tmp_path, shape, params=None):
    """A pyfunc-only model that answers with `shape(labels, probabilities)`."""

    class Model(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return shape(FITTED.predict(model_input), FITTED.predict_proba(model_input))

    signature = infer_signature(X, params=params)
    mlflow.pyfunc.save_model(
        tmp_path / "theirs", python_model=Model(), pip_requirements=[], signature=signature
    )
    return LoggedModel(str(tmp_path / "theirs"))


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_log_proba"])
def test_a_winner_and_its_own_successor_answer_as_the_champion_did(tmp_path, method):
    problem, first = problem_of(X, y), in_sklearn_flavor(tmp_path, method)
    champion = first
    for _ in range(2):
        winner = ours(tmp_path, LogisticRegression(), problem, champion)
        assert breaks_callers(problem, winner, champion) is None
        expected = getattr(winner.estimator, method)(X)
        np.testing.assert_array_equal(winner.serve(X), expected)
        assert winner.signature.inputs == first.signature.inputs
        assert winner.signature.outputs == first.signature.outputs
        champion = winner
    assert list(winner.pyfunc.predict(X, params={"probabilities": True}))[1] == "probability_low"
    assert set(pd.DataFrame(winner.pyfunc.predict(X, {"threshold": 0.4})).iloc[:, 0]) == set(y)


@pytest.mark.parametrize(
    "shape",
    [
        lambda labels, proba: labels.tolist(),
        lambda labels, proba: proba[:, 1],
        lambda labels, proba: pd.DataFrame({"p_low": proba[:, 0]}),
        lambda labels, proba: pd.DataFrame({"verdict": labels, "score": proba[:, 1]}),
        lambda labels, proba: pd.DataFrame({"P(mid)": proba[:, 1], "P(low)": proba[:, 0]}),
    ],
)
def test_a_functions_form_is_learnt_from_its_answers(tmp_path, shape):
    problem, champion = problem_of(X, y), as_function(tmp_path, shape)
    winner = ours(tmp_path, LogisticRegression(), problem, champion)
    assert breaks_callers(problem, winner, champion) is None
    answer = winner.serve(X)
    expected = shape(winner.estimator.predict(X), winner.estimator.predict_proba(X))
    assert type(answer) is type(expected)
    pd.testing.assert_frame_equal(pd.DataFrame(answer), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("shape", "params", "objection"),
    [
        (lambda labels, proba: proba[:, 0], None, "champion returns numbers"),
        (lambda labels, proba: proba[:, ::-1], None, "champion returns 2 values a row"),
        (lambda labels, proba: 850 * proba[:, 1], None, "champion returns numbers"),
        (lambda labels, proba: {"labels": labels}, None, "champion returns a mapping"),
        (lambda labels, proba: labels, {"strict": False}, "would ignore"),
    ],
)
def test_a_form_that_cannot_be_copied_for_sure_blocks(tmp_path, shape, params, objection):
    problem, champion = problem_of(X, y), as_function(tmp_path, shape, params)
    winner = ours(tmp_path, LogisticRegression(), problem, champion)
    assert objection in breaks_callers(problem, winner, champion)


def test_a_winner_may_not_ignore_or_turn_round_the_champions_threshold(tmp_path):
    problem = problem_of(X, y, positive="low")
    champion = ours(tmp_path, GaussianNB(), problem)
    for winner in (
        in_sklearn_flavor(tmp_path, "predict"),
        ours(tmp_path, GaussianNB(), problem_of(X, y, positive="mid")),
    ):
        assert "'threshold', which the champion's" in breaks_callers(problem, winner, champion)


def test_a_type_that_todays_rows_have_outgrown_is_widened(tmp_path):
    whole = X.assign(e=X["e"].round().astype(int))
    mlflow.sklearn.save_model(
        FITTED,
        tmp_path / "theirs",
        serialization_format="cloudpickle",
        pip_requirements=[],
        signature=infer_signature(whole),
    )
    gappy = whole.assign(e=whole["e"].mask(whole.index % 5 == 0))
    problem, champion = problem_of(gappy, y), LoggedModel(str(tmp_path / "theirs"))
    winner = ours(tmp_path, DecisionTreeClassifier(), problem, champion)
    assert breaks_callers(problem, winner, champion) is None
    assert winner.signature.inputs.inputs[:4] == champion.signature.inputs.inputs[:4]
    assert len(winner.pyfunc.predict(gappy)) == len(winner.pyfunc.predict(whole)) == len(X)


def test_a_new_class_cannot_hide_in_the_champions_probabilities(tmp_path):
    champion, problem = in_sklearn_flavor(tmp_path, "predict_proba"), problem_of(*numbers(90, 0, 3))
    winner = ours(tmp_path, LogisticRegression(), problem, champion)
    assert "no probability for" in breaks_callers(problem, winner, champion)


def test_probabilities_may_be_gained_but_never_lost(tmp_path):
    problem = problem_of(X, y)
    sure, bare = (ours(tmp_path, one, problem) for one in (GaussianNB(), RidgeClassifier()))
    assert "gives no probabilities" in breaks_callers(problem, bare, sure)
    assert breaks_callers(problem, sure, bare) is None


def test_new_inputs_are_an_objection_of_their_own(tmp_path):
    problem = problem_of(X, y)
    narrow = ours(tmp_path, GaussianNB(), problem, columns=["a", "b"])
    wide = ours(tmp_path, GaussianNB(), problem, narrow)
    assert "--allow-new-inputs" in needs_new_inputs(wide, narrow)
    assert needs_new_inputs(narrow, wide) is None
    assert breaks_callers(problem, wide, narrow) is None
    assert breaks_callers(problem, ours(tmp_path, RidgeClassifier(), problem, narrow), narrow)


def test_a_package_that_leans_on_this_process_fails_in_a_new_one(tmp_path):
    problem = problem_of(*numbers(60))
    by_name = make_column_transformer(("passthrough", ["a", "b"]))
    with sklearn.config_context(transform_output="pandas"):
        model = ours(tmp_path, make_pipeline(StandardScaler(), by_name, Ridge()), problem)
        rows = problem.folds.checked
        objection = fails_to_reproduce(problem, model, rows, predict_rows(problem, model, rows))
    assert "fails in a new process" in objection and "dataframes" in objection


def test_a_package_must_give_the_predictions_that_were_judged(tmp_path):
    problem, champion = problem_of(X, y), in_sklearn_flavor(tmp_path, "predict_proba")
    winner, rows = ours(tmp_path, LogisticRegression(), problem, champion), problem.folds.checked
    own, other = (predict_rows(problem, model, rows) for model in (winner, champion))
    assert fails_to_reproduce(problem, winner, rows, own) is None
    assert "does not reproduce" in fails_to_reproduce(problem, winner, rows, other)

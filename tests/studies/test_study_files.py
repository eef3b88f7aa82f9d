import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, root_mean_squared_error

from ensembles import UserError
from ensembles.models.metrics import get_metric
from ensembles.models.sample import Sample
from ensembles.studies.building import Builder
from ensembles.studies.files import BUILT_IN, parse_study, read_study, to_yaml
from ensembles.studies.squat_demo import SHARES, synthetic_squats
from ensembles.workflow.options import Options, make_plans
from ensembles.workflow.prepare import baseline_of, prepare
from tests.support import numbers

VALUES = Sample.of(*numbers(20), False)
HEAD = "name: x\ndata: {target: y}\n"
ONE = "ensembles: {e: {kind: average, members: [a]}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "learners:\n  a:\n    modle: ridge\n",
            "line 5, learners.a.modle: unknown key. Did you mean 'model'?",
        ),
        (
            "gate:\n  guardrails: {slices: {s: {colum: a}}}",
            "gate.guardrails.slices.s.colum: unknown key. Did you mean 'column'?",
        ),
        (
            "learners: {a: {model: ridge, preprocess: [{model: pca, parms: {}}]}}",
            "Did you mean 'params'?",
        ),
        (
            "learners: {a: ridge}\nensembles:\n  e: {kind: stackin}",
            "line 5, ensembles.e.kind: 'stackin' is not valid here. Did you mean 'stacking'?",
        ),
        (
            "learners: {ridge: ridge}\nensembles: {e: {kind: average, members: [rigde]}}",
            "e.members: there is no learner or earlier ensemble 'rigde'. Did you mean 'ridge'?",
        ),
        (
            "learners: {a: ridge}\nensembles: {e: {kind: average, members: [a], bags: 3}}",
            "average takes no `bags`",
        ),
        (
            "learners: {a: ridge}\nensembles: {e: {kind: average, members: [a], weights: [1, 2]}}",
            "one number for each member",
        ),
        ("learners: {a: ridge}", "nothing challenges"),
        ("metric: rsme", "line 3, metric: 'rsme' is not a metric. Did you mean"),
        ("folds: 5\nfolds: 3", "line 4: 'folds' is repeated"),
        ("folds: [", "Correct the YAML"),
        ("extends: aimo", "no such built-in study"),
        (
            "learners: {a: random_forrest}\n" + ONE,
            "learners.a: there is no model 'random_forrest'. Did you mean 'random_forest'?",
        ),
        (
            "learners: {a: {model: ridge, params: {alhpa: 1}}}\n" + ONE,
            "learners.a.params: Ridge has no parameter 'alhpa'. Did you mean 'alpha'?",
        ),
        (
            "learners: {a: {model: ridge, params: {alpha: -1}}}\n" + ONE,
            "must be a float in the range",
        ),
        (
            "learners: {a: {model: xgboost, params: {class_weight: balanced}}}\n" + ONE,
            "no parameter 'class_weight'",
        ),
        ("learners: {a: logistic}\n" + ONE, "logistic cannot do regression"),
        ("learners: {a: os.system}\n" + ONE, "needs fit, predict and get_params"),
        ("learners: {a: nowhere.Model}\n" + ONE, "cannot import nowhere.Model"),
        (
            "feature_sets: {s: [heigth]}\nlearners: {a: {model: ridge, features: s}}\n" + ONE,
            "Did you mean 'height'?",
        ),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(UserError) as error:
        Builder(
            parse_study(HEAD + text, "s.yaml"), ["height"], VALUES, get_metric("rmse"), 5
        ).models()
    assert message in str(error.value)


def test_yaml_keeps_names_as_text_and_exponents_as_numbers():
    text = "name: 2024\ndata: {target: no, drop: [on, '1e3', 2024-01-01]}\ngate: {margin: 1e-3}"
    study = parse_study(text, "s.yaml")
    assert (study.name, study.data.target, study.gate.margin) == ("2024", "no", 0.001)
    assert study.data.drop == ["on", "1e3", "2024-01-01"]
    assert parse_study(to_yaml(study.model_dump(exclude_unset=True)), "again") == study


def test_the_demo_has_the_real_shape_and_a_name_of_its_own():
    table = synthetic_squats(joined=True)
    assert table.equals(synthetic_squats(joined=True))
    sizes = table[list(SHARES)].idxmax(axis=1).value_counts()
    assert len(sizes) == 14 and sizes.min() == 2 and sizes.max() > 200
    plans = make_plans(Options()) + make_plans(Options(study="aimo-score", name="real"))
    assert [plan.study.name for plan in plans] == [
        "demo-aimo-score",
        "demo-weakest-link",
        "demo-real",
    ]
    for plan in plans:
        features = list(prepare(plan)[1].sample.table.raw())
        assert len(features) == 35 and all(name.endswith("_Deviation") for name in features)


def test_the_four_feature_sets():
    study = read_study(BUILT_IN["aimo-score"])
    features = list(prepare(make_plans(Options(study="aimo-score"))[0])[1].sample.table.raw())
    builder, lasso = Builder(study, features, VALUES, get_metric("mse"), 5), study.learners["lasso"]
    learners = {
        name: builder.learner(lasso.model_copy(update={"features": name}), "")
        for name in study.feature_sets
    }
    sizes = {name: len(learner.columns or features) for name, learner in learners.items()}
    assert sizes == {"full": 35, "angle_only": 13, "nasm_only": 20, "angle_nasm": 33}


def test_sprint_4s_champion_scores_as_it_did_on_its_own_split(shared_data):
    plan, problem = prepare(
        make_plans(Options(study="aimo-score", data=str(shared_data / "aimo")))[0]
    )
    train, test = (
        pd.read_csv(shared_data / "aimo" / f"sprint4_{part}.csv") for part in ("train", "test")
    )
    features = list(problem.sample.table.raw())
    predicted = (
        baseline_of(plan, problem)
        .estimator.fit(train[features], train["AimoScore"])
        .predict(test[features])
    )
    assert np.round(r2_score(test["AimoScore"], predicted), 4) == 0.6356
    assert np.round(root_mean_squared_error(test["AimoScore"], predicted), 4) == 0.1303


def test_options_stand_in_for_the_data_that_a_study_lacks():
    given = {"target": "from_option"}
    assert parse_study("name: s", "s.yaml", data=given).data.target == "from_option"
    partly = parse_study("name: s\ndata: {drop: [a]}", "s.yaml", data=given).data
    assert (partly.target, partly.drop) == ("from_option", ["a"])
    with pytest.raises(UserError, match="--data and --target"):
        parse_study("name: s", "s.yaml")


def test_costs_may_name_classes_that_yaml_reads_as_booleans_or_numbers():
    study = parse_study(HEAD + "costs: {true: {false: 5}, 0: {1: 1}}", "s.yaml")
    assert study.costs == {"True": {"False": 5}, "0": {"1": 1}}

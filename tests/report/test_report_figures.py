import math
from itertools import pairwise

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from ensembles.report import diagnostics, text
from ensembles.report.axis import Axis
from ensembles.report.records import Details, Standing
from tests.report import samples


def test_mean_and_sample_deviation():
    entry = Standing("a", "learner", [1, 2, 6])
    assert (entry.mean, entry.std) == (3, pytest.approx(math.sqrt(7)))


@pytest.mark.parametrize(("higher", "order"), [(True, "dbace"), (False, "bdace")])
def test_ranking_puts_models_without_a_finite_mean_last(higher, order):
    scores = {"a": [], "b": [1], "c": [math.inf], "d": [2], "e": [9, math.nan]}
    board = samples.board_of([Standing(k, "learner", v) for k, v in scores.items()], higher=higher)
    assert "".join(entry.name for entry in board.ranked()) == order


@pytest.mark.parametrize(
    ("value", "like", "shown"),
    [
        (0.63561, None, "0.6356"),
        (0.0123, 0.6, "0.0123"),
        (0.000012, 0.6, "1.2e-05"),
        (123456.7, None, "123,457"),
        (2.5e12, 0.6, "2.5e+12"),
        (-0.0, None, "0.000"),
        (-math.inf, None, "-∞"),
        (math.nan, None, "–"),
    ],
)
def test_numbers(value, like, shown):
    assert text.number(value, like) == shown


def test_tick_labels_name_their_own_places():
    rng = np.random.default_rng(0)
    for _ in range(300):
        values = (rng.normal(size=2) + rng.choice([0, 1e4])) * 10.0 ** rng.integers(-12, 12)
        axis = Axis.around(values)
        ticks = axis.ticks()
        assert all(0 < axis.at(value) < 100 for value in values)
        assert 2 <= len(ticks) <= 6 and all(a[0] < b[0] for a, b in pairwise(ticks))
        for place, label in ticks:
            assert axis.at(float(label.replace(",", ""))) == pytest.approx(place, abs=0.02)


def test_class_figures_match_scikit_learn_even_when_classes_are_cut():
    details = samples.classification([str(code) for code in range(30)])
    rows = diagnostics.class_rows(details)
    labels = [int(row.name) for row in rows]
    pair = details.actual, details.predicted
    expected = precision_recall_fscore_support(*pair, labels=labels, zero_division=np.nan)
    ours = [(row.precision, row.recall, row.f1, row.rows) for row in rows]
    np.testing.assert_allclose(ours, np.transpose(expected))
    assert [row.predicted_as for row in rows] == confusion_matrix(*pair, labels=labels).tolist()
    assert [row.rows for row in rows] == sorted(np.bincount(details.actual), reverse=True)[:16]


@pytest.mark.parametrize("classes", ["ab", "abcd"])
def test_calibration_matches_scikit_learn(classes):
    details = samples.classification(list(classes))
    if len(classes) == 2:
        event = details.actual, details.probabilities[:, 1]
    else:
        event = details.actual == details.predicted, details.probabilities.max(axis=1)
    ours = [(row.observed, row.claimed) for row in diagnostics.calibration(details)]
    np.testing.assert_allclose(ours, np.transpose(calibration_curve(*event, n_bins=10)))


def test_correlations_skip_rows_and_learners_without_predictions():
    errors = {"a": [np.nan, 1, 2, 3], "failed": [np.nan] * 4, "b": [50, 3, 2, 1]}
    table = diagnostics.correlations({name: np.array(row) for name, row in errors.items()})
    assert (table.names, table.rows) == (["a", "b"], 3)
    assert table.matrix[1][0] == pytest.approx(-1)


def test_sampled_points_keep_their_pairs():
    actual = np.arange(5000.0)
    points = diagnostics.scatter(Details("regression", "a", actual, actual - 2))
    assert len(set(points.actual)) == 1000 and max(points.actual) > 4900
    assert set(points.residuals) == {2}

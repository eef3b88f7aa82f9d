import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import r_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

from ensembles.models import text_features
from ensembles.models.learner import Learner
from ensembles.models.sample import Sample
from ensembles.models.text_features import Tfidf, summarise

random = np.random.default_rng(0)
FILLER = ["".join(random.choice(list("bcdfgklmaeiou"), 5)) for _ in range(400)]
MOOD = random.integers(0, 3, 300)
X = pd.DataFrame(
    {
        "review": [
            " ".join([*random.choice(FILLER, 8), ["awful", "fine", "superb"][mood]])
            for mood in MOOD
        ],
        "note": [" ".join(random.choice(FILLER, 6)) for _ in MOOD],
        "price": random.normal(size=300),
    }
)
X.loc[::9, "note"] = None
VALUE = 2.0 * MOOD + X["price"]
NOISE = random.normal(size=300)


@pytest.mark.parametrize(
    ("learner", "y"),
    [
        (Learner(Ridge(0.3), encoding="tfidf"), VALUE),
        (Learner(Ridge(), encoding="standard", bootstrap=1, noise=0.01), VALUE),
        (Learner(DecisionTreeRegressor(random_state=0), encoding="codes"), VALUE),
        (Learner(LogisticRegression(), encoding="clipped", columns=["review"]), MOOD),
        (Learner(LogisticRegression(), encoding="standard"), MOOD > 0),
    ],
)
def test_learners_read_text_and_give_a_row_one_answer_in_any_batch(learner, y):
    learner.fit(X[:240], y[:240])
    assert learner.score(X[240:], y[240:]) > 0.7  # The price alone explains 0.3.
    rows = X[240:246].assign(review=[*X["review"][:3], None, "", "never seen before"])
    answer = getattr(learner, "predict_proba", learner.predict)
    alone = np.concatenate([answer(rows.iloc[[n], ::-1]) for n in range(len(rows))])
    np.testing.assert_allclose(alone, answer(rows), rtol=1e-9)


@pytest.mark.parametrize("copies", ["none", "rows", "groups"])
def test_no_rows_own_target_reaches_its_features(copies):
    rows = np.arange(300).repeat(1 if copies == "none" else 2)
    table, groups = X.iloc[rows], rows if copies == "groups" else None
    if copies == "groups":
        table = table.assign(price=np.arange(600))
    sample = Sample.of(table, NOISE[rows], False, groups=groups)
    summary, features = summarise(sample)
    leaky = summary.transform(sample.table)
    varied = features.std(axis=0) > 1e-4
    fair, unfair = (np.abs(r_regression(f[:, varied], sample.y)).max() for f in (features, leaky))
    assert fair < 0.2 and unfair > 0.7


def test_a_summary_is_shared_only_by_fits_on_the_same_rows_target_and_weights(monkeypatch):
    def summary(y=VALUE, rows=slice(60), weights=None):
        return summarise(Sample.of(X[rows], y[rows], False, weights))[0]

    first = summary()
    assert summary() is first
    assert first not in (summary(NOISE), summary(rows=slice(1, 61)), summary(weights=range(60)))
    monkeypatch.setattr(text_features, "_SUMMARY_BYTES", 0)
    summary(-VALUE)
    assert summary() is not first


def test_tfidf_is_scikit_learns():
    counts = Sample.of(X[["review"]], VALUE, False).table.words()
    tfidf = Tfidf()
    ours = tfidf.fit_transform(counts)[0]
    theirs = TfidfTransformer(sublinear_tf=True).fit_transform(counts["review"][:, tfidf.terms[0]])
    np.testing.assert_allclose(ours.toarray(), theirs.toarray(), rtol=1e-5)


@pytest.mark.parametrize("encoding", ["standard", "tfidf"])
@pytest.mark.parametrize("rows", [[0], [0, 9, 18], list(range(0, 300, 9))])
def test_folds_with_next_to_no_text_or_a_constant_target_still_fit(encoding, rows):
    sample = Sample.of(X[["note"]], np.ones(300), False)
    learner = Learner(Ridge(), encoding=encoding).fit_sample(sample.take(np.array(rows)))
    np.testing.assert_allclose(learner.predict(X), 1)

"""The squat studies' models in plain scikit-learn: the baseline for fitting once."""

import numpy as np
from lightgbm import LGBMClassifier
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LassoCV, LogisticRegression, RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from ensembles import CorrelationFilter


class OnBootstrap(RegressorMixin, BaseEstimator):
    def __init__(self, estimator, seed):
        self.estimator = estimator
        self.seed = seed

    def fit(self, X, y):
        random = np.random.default_rng(self.seed)
        rows = random.integers(0, len(y), len(y))
        self.estimator_ = clone(self.estimator).fit(
            X[rows] + random.normal(0, 0.01, X.shape), y[rows]
        )
        return self

    def predict(self, X):
        return self.estimator_.predict(X)


class WeightedByR2(RegressorMixin, BaseEstimator):
    def __init__(self, members):
        self.members = members

    def fit(self, X, y):
        weights = [cross_val_score(member, X, y, cv=5).mean() for _, member in self.members]
        self.vote_ = ensemble.VotingRegressor(self.members, weights=weights).fit(X, y)
        return self

    def predict(self, X):
        return self.vote_.predict(X)


class Renumbered(ClassifierMixin, BaseEstimator):
    """XGBoost refuses a fold that lacks a class."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, codes)
        return self

    def predict(self, X):
        return self.classes_[self.estimator_.predict(X)]

    def predict_proba(self, X):
        return self.estimator_.predict_proba(X)


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def aimo_score():
    def forest(trees, **params):
        model = ensemble.RandomForestRegressor(trees, random_state=42, **params)
        return make_pipeline(CorrelationFilter(0.95), model)

    boosting = ensemble.GradientBoostingRegressor(
        n_estimators=150, max_depth=5, min_samples_split=5, random_state=42
    )
    learners = {
        "lasso": scaled(LassoCV(cv=5)),
        "ridge": scaled(RidgeCV(cv=5)),
        "random_forest": forest(200, max_depth=15, min_samples_split=5, min_samples_leaf=2),
        "gradient_boosting": boosting,
    }
    members = [
        (name, OnBootstrap(one, seed)) for seed, (name, one) in enumerate(learners.items(), 1)
    ]
    return dict(members) | {
        "simple_average": ensemble.VotingRegressor(members),
        "weighted_average": WeightedByR2(members),
        "champion": forest(
            300, max_depth=20, min_samples_split=8, min_samples_leaf=3, max_features="sqrt"
        ),
    }


def weakest_link():
    def forest(trees):
        limits = {"max_depth": 15, "min_samples_split": 5, "min_samples_leaf": 2}
        return ensemble.RandomForestClassifier(
            trees, class_weight="balanced_subsample", random_state=42, **limits
        )

    logistic = LogisticRegression(class_weight="balanced", max_iter=1000)
    boosted = {"n_estimators": 200, "learning_rate": 0.1, "subsample": 0.8, "colsample_bytree": 0.8}
    boosted |= {"random_state": 42, "n_jobs": 1}
    learners = {
        "random_forest": forest(200),
        "logistic": scaled(logistic),
        "xgboost": Renumbered(XGBClassifier(max_depth=6, **boosted)),
        "lightgbm": LGBMClassifier(class_weight="balanced", verbose=-1, **boosted),
        "knn": scaled(KNeighborsClassifier(7)),
        "lda": scaled(LinearDiscriminantAnalysis()),
    }
    stacked = [
        ("forest", forest(100)),
        *((name, learners[name]) for name in ("logistic", "knn", "lda")),
    ]
    bags = {"max_samples": 0.8, "max_features": 0.9, "random_state": 42}
    return learners | {
        "hard_voting": ensemble.VotingClassifier(list(learners.items())),
        "soft_voting": ensemble.VotingClassifier(list(learners.items()), voting="soft"),
        "bagging_lda": scaled(ensemble.BaggingClassifier(LinearDiscriminantAnalysis(), 50, **bags)),
        "stacking": ensemble.StackingClassifier(stacked, logistic),
        "champion": forest(200),
    }

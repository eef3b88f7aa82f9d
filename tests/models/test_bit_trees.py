import lightgbm
import numpy as np
import pytest

from ensembles.models.bit_trees import BitTrees


def awkward(random, rows, gappy):
    """Ties, zeros, and gaps in the `gappy` first columns."""
    X = random.normal(size=(rows, 5)).round(random.integers(0, 4))
    X[:, :gappy][random.random((rows, gappy)) < 0.2] = np.nan
    return X


@pytest.mark.parametrize("seed", range(12))
def test_scores_equal_lightgbms_to_the_last_bit(seed):
    random = np.random.default_rng(seed)
    X = awkward(random, 1500, gappy=2)
    y = np.nansum(X, axis=1) + 3 * np.isnan(X[:, 0]) + random.normal(size=len(X))
    params = {
        "num_leaves": [2, 7, 64, 300][seed % 4],
        "min_data_in_leaf": 1,
        # A high bar leaves some trees, or all, without a split.
        "min_gain_to_split": [0, 30, 1e9][seed % 3 * (seed > 4)],
        "extra_trees": seed == 1,
        "num_threads": 1,
        "verbose": -1,
    }
    if seed % 2:
        y, params = np.digitize(y, [-1, 1]), params | {"objective": "multiclass", "num_class": 3}
    booster = lightgbm.train(params, lightgbm.Dataset(X, y), 25)
    # Gaps also come in columns that had none in training.
    later = awkward(random, int(random.integers(1, 300)), gappy=4)
    expected = booster.predict(later, raw_score=True, num_threads=1).reshape(len(later), -1)
    np.testing.assert_array_equal(BitTrees(booster.model_to_string()).scores(later), expected)

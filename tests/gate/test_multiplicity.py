import numpy as np
import pytest
from scipy import stats
from scipy.linalg import helmert

from ensembles.gate.multiplicity import holm_tries, max_t_tries, step_down


def test_holm_matches_values_worked_out_on_paper():
    adjusted, levels = step_down(np.array([0.04, 0.01, 0.6, 0.03]), holm_tries, 0, 1, alpha=0.05)
    assert 0.05 / levels == pytest.approx([3, 4, 3, 3])
    assert adjusted == pytest.approx([0.09, 0.04, 0.6, 0.09])


@pytest.mark.parametrize("folds", [3, 5, 15])
def test_max_t_matches_brute_force_rotations(folds):
    rng = np.random.default_rng(folds)
    gains = rng.normal(size=folds) + 0.5 * rng.normal(size=(6, folds))
    rotated = gains @ stats.ortho_group.rvs(folds, size=10_000, random_state=rng)
    t = rotated.mean(axis=2) / stats.sem(rotated, axis=2)
    expected = np.mean(t.max(axis=1) > stats.t.isf(0.05, folds - 1))
    residuals = gains @ helmert(folds).T / np.sqrt(folds * (folds - 1))
    tries = max_t_tries(gains.mean(axis=1), residuals)(np.arange(6), 0.05)
    assert 0.05 * tries == pytest.approx(expected, rel=0.08)


def test_copies_are_one_try_and_unrelated_challengers_are_one_each():
    family = np.arange(4)
    assert max_t_tries(np.ones(4), np.tile([1.0, 3, 2, 5], (4, 1)))(family, 0.01) == 1
    assert max_t_tries(np.zeros(4), np.eye(4))(family, 0.01) == 4

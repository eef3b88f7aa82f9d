import numpy as np
import pytest

from ensembles.models.splits import Layout


def random_layout(seed, grouped, timed):
    random = np.random.default_rng(seed)
    size = int(random.integers(80, 200))
    time = np.sort(random.integers(0, 60, size))
    groups = (time // 3 if timed else random.integers(0, 25, size)) if grouped else None
    return Layout(size, random.integers(0, 3, size), groups, time if timed else None)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_no_split_cuts_a_group_or_trains_on_the_future(seed, grouped, timed):
    layout = random_layout(seed, grouped, timed)
    splits = [*layout.folds(4, seed), *layout.hold_out(0.2)]
    assert len(splits) == 5
    for train, test in splits:
        assert not set(layout.units()[train]) & set(layout.units()[test])
        assert not timed or layout.time[train].max() < layout.time[test].min()


@pytest.mark.parametrize("seed", range(5))
def test_folds_test_each_row_once_and_balance_the_classes(seed):
    layout = random_layout(seed, False, False)
    tests = [test for _, test in layout.folds(5)]
    assert sorted(np.concatenate(tests)) == list(range(layout.size))
    counts = np.array([np.bincount(layout.labels[test], minlength=3) for test in tests])
    assert np.ptp(counts, axis=0).max() <= 1


@pytest.mark.parametrize("replace", [False, True])
def test_a_draw_takes_groups_whole(replace):
    layout = random_layout(0, True, False)
    times_drawn = np.bincount(
        layout.draw(np.random.default_rng(0), 0.6, replace), minlength=layout.size
    )
    assert all(len(set(times_drawn[layout.groups == group])) == 1 for group in set(layout.groups))
    assert times_drawn.min() == 0 and (times_drawn.max() > 1) == replace

import numpy as np
import pytest

from ensembles.evaluation.folds import draw_folds, draw_holdout
from ensembles.models.splits import Layout


def folds_of(layout):
    return draw_folds(layout, draw_holdout(layout, 0.2))


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        (Layout(1250), "5 folds × 3 repeats"),
        (Layout(1300), "5 folds"),
        (Layout(260_000), "3 folds"),
        (Layout(500, time=np.arange(500)), "4 time-ordered folds"),
    ],
)
def test_the_default_folds_suit_the_table(layout, words):
    assert folds_of(layout).describe() == words


def test_blocks_keep_groups_whole():
    layout = Layout(2000, groups=np.random.default_rng(0).integers(100, size=2000))
    folds = folds_of(layout)
    blocks = folds.blocks(layout, folds.holdout)
    assert set(blocks) == set(range(8))
    assert len(set(zip(layout.groups[folds.holdout], blocks, strict=True))) == 20


def test_blocks_in_time_order_are_stretches_of_about_one_length():
    layout = Layout(2000, time=np.random.default_rng(0).permutation(2000))
    folds = folds_of(layout)
    for rows, count in ((folds.splits[0][1], 2), (folds.holdout, 3)):
        blocks = folds.blocks(layout, rows)[layout.time[rows].argsort()]
        assert (np.diff(blocks) >= 0).all()
        assert blocks.max() + 1 == count

"""What is learnt about the levels of a category column: their order, means and effects."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.preprocessing import TargetEncoder

from .sample import Sample
from .splits import Split

# A column with more levels than this is crowded: too wide for one column a level.
MAX_LEVELS = 40
MAX_TARGET_CLASSES = 20
PENALTY = 4.0


class Levels:
    """One column's commonest categories, ordered by their mean target so that trees can cut.

    Of a crowded column, at most `most` are kept, each with at least `min_rows` rows.
    """

    def __init__(
        self, hashes: np.ndarray, sample: Sample, most: int = MAX_LEVELS, min_rows: int = 10
    ) -> None:
        seen, level, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        self.crowded = len(seen) > MAX_LEVELS
        kept = np.sort(np.argsort(-counts, kind="stable")[:most])
        if self.crowded:
            kept = kept[counts[kept] >= min_rows]
        y = sample.y if sample.classes is None else sample.y == np.bincount(sample.y).argmax()
        means = np.bincount(level, y) / counts
        self.count = len(kept)
        self.hashes = np.append(seen[kept], np.inf)
        self.ranks = np.append(means[kept].argsort(kind="stable").argsort(), self.count)

    def codes(self, hashes: np.ndarray) -> np.ndarray:
        """Each cell's rank. Levels that were not kept, or never seen, share the last: `count`."""
        return self.ranks[_places(self.hashes, hashes)]


class TargetMeans:
    """The mean target of each level of the crowded columns, from scikit-learn's `TargetEncoder`."""

    def fit_transform(self, hashes: np.ndarray, y: np.ndarray, many: bool, cv: list[Split]) -> Any:
        """Cross-fitted means: no row's own target reaches its features. `many` is of classes."""
        encoder = TargetEncoder(target_type="multiclass" if many else "continuous", cv=cv)
        # It fails under metadata routing.
        with config_context(enable_metadata_routing=False, transform_output="default"):
            means = encoder.fit_transform(hashes, y)
        # Its own `transform` takes longer to check one row than all the rest of a prediction.
        self.hashes = [np.append(levels, np.inf) for levels in encoder.categories_]
        overall = np.atleast_1d(encoder.target_mean_)
        starts = range(0, len(encoder.encodings_), len(overall))
        blocks = [np.column_stack(encoder.encodings_[at : at + len(overall)]) for at in starts]
        self.means = [np.vstack([block, overall]) for block in blocks]
        return means

    def transform(self, hashes: np.ndarray) -> np.ndarray:
        columns = zip(self.means, self.hashes, hashes.T, strict=True)
        return np.hstack([means[_places(known, cells)] for means, known, cells in columns])


class Effects:
    """What each level of the crowded columns adds to the target, all else being equal.

    They are the slopes of one ridge regression. Unlike a cross-fitted mean, an effect is the same
    on all of a level's rows, so a tree can single the level out. That pays where the target has
    little noise, and overfits where it has much.
    """

    def __init__(self, hashes: np.ndarray, others: np.ndarray, sample: Sample) -> None:
        """`hashes` are the crowded columns, and `others` the rest, scaled and without gaps."""
        self.levels = [Levels(column, sample, len(column), 1) for column in hashes.T]
        blocks = [
            sparse.eye_array(levels.count + 1, format="csr")[codes]
            for levels, codes in zip(self.levels, self._codes(hashes), strict=True)
        ]
        target = target_columns(sample)
        weights = None if sample.weights is None else sample.weights / sample.weights.mean()
        ridge = Ridge(PENALTY, solver="sparse_cg", tol=1e-3)
        ridge.fit(sparse.hstack([*blocks, sparse.csr_array(others)], format="csr"), target, weights)
        ends = np.cumsum([block.shape[1] for block in blocks])
        self.slopes = np.split(ridge.coef_.reshape(target.shape[1], -1).T, ends)[:-1]
        self.sizes = [np.log(np.maximum(block.sum(axis=0), 1)) for block in blocks]

    def transform(self, hashes: np.ndarray) -> np.ndarray:
        """For each column the level's effects and the log of its rows, and the effects' sum."""
        codes = self._codes(hashes)
        effects = [slopes[code] for slopes, code in zip(self.slopes, codes, strict=True)]
        sizes = [sizes[code] for sizes, code in zip(self.sizes, codes, strict=True)]
        return np.column_stack([*effects, *sizes, *[sum(effects)] * (len(effects) > 1)])

    def _codes(self, hashes: np.ndarray) -> list[np.ndarray]:
        return [one.codes(column) for one, column in zip(self.levels, hashes.T, strict=True)]


def target_columns(sample: Sample) -> np.ndarray:
    """The target standardised: one column for a value or two classes, else one for each class."""
    target = sample.y[:, None]
    if sample.classes is not None:
        seen, sizes = np.unique(sample.y, return_counts=True)
        scored = 1 if len(seen) == 2 else MAX_TARGET_CLASSES
        target = target == seen[np.argsort(-sizes, kind="stable")[:scored]]
    spread = target.std(axis=0)
    return ((target - target.mean(axis=0)) / np.where(spread > 0, spread, 1)).astype(np.float32)


def _places(known: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Where each hash is in `known`, which is sorted and ends in a spare place for the unknown."""
    places = known.searchsorted(hashes)
    return np.where(known[places] == hashes, places, len(known) - 1)

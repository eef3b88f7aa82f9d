"""Features fitted on free text: TF-IDF for linear models, and a few dense columns for the rest."""

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.utils.extmath import randomized_svd

from .levels import target_columns
from .sample import Sample
from .splits import SEED, Layout, Split
from .table import Table
from .text import WORD_SLOTS

Counts = dict[str, sparse.csr_array]

MAX_TERMS = 50_000
MAX_TOPICS, TOPIC_TERMS, ROWS_A_TOPIC = 16, 3000, 100
_PENALTY = 1.5
# Every learner on the same rows needs the same summary, which costs more than most of them.
_SUMMARIES: dict[str, tuple["TextSummary", np.ndarray]] = {}
_SUMMARY_BYTES = 2**27


class Tfidf:
    """TF-IDF of the terms that occur in at least two training cells, in blocks.

    Each column has a block of words, and free text has one of character n-grams too. Several
    columns of free text also share a block of all their words, which comes first.
    """

    def fit_transform(self, counts: Counts) -> list[sparse.csr_array]:
        blocks = _blocks(counts)
        self.terms = [_commonest(block, MAX_TERMS) for block in blocks]
        self.idf = {
            place: TfidfTransformer().fit(block[:, terms]).idf_
            for place, (block, terms) in enumerate(zip(blocks, self.terms, strict=True))
            if len(terms)
        }
        return self._weighed(blocks)

    def transform(self, counts: Counts) -> list[sparse.csr_array]:
        return self._weighed(_blocks(counts))

    def _weighed(self, blocks: list[sparse.csr_array]) -> list[sparse.csr_array]:
        # `TfidfTransformer(sublinear_tf=True)` gives the same, but its checks outweigh one row.
        known = [blocks[place][:, self.terms[place]] for place in self.idf]
        for X, idf in zip(known, self.idf.values(), strict=True):
            X.data = (1 + np.log(X.data)) * idf[X.indices]
            rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
            X.data /= np.sqrt(np.bincount(rows, X.data**2))[rows]
        return known


class TextSummary:
    """Free text as a few columns: its length, its main topics, and what it says of the target.

    The last are the predictions of a ridge regression on each block of TF-IDF. For the training
    rows they are cross-fitted, so that no row's own target reaches its features.
    """

    def __init__(self, key: str) -> None:
        self.key = key

    def fit_transform(self, counts: Counts, sample: Sample, splits: list[Split]) -> np.ndarray:
        self.tfidf = Tfidf()
        blocks, target = self.tfidf.fit_transform(counts), target_columns(sample)
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        weights = np.maximum(weights / (weights.mean() or 1), 1e-6).astype(np.float32)
        self.ridges = [_ridge(block, target, weights) for block in blocks]
        self._learn_topics(blocks if sample.table.columns.free_text else [])
        scores = [np.zeros_like(target) for _ in blocks]
        for block, score in zip(blocks, scores, strict=True):
            for train, test in splits:
                slopes, intercept = _ridge(block[train], target[train], weights[train])
                score[test] = block[test] @ slopes + intercept
        return self._joined(counts, blocks, scores)

    def transform(self, table: Table) -> np.ndarray:
        if self.key not in table.summaries:
            blocks = self.tfidf.transform(counts := table.words())
            pairs = zip(blocks, self.ridges, strict=True)
            scores = [block @ slopes + intercept for block, (slopes, intercept) in pairs]
            table.summaries[self.key] = self._joined(counts, blocks, scores)
        return table.summaries[self.key]

    def _learn_topics(self, blocks: list[sparse.csr_array]) -> None:
        self.topics = None
        if blocks and (count := min(MAX_TOPICS, blocks[0].shape[0] // ROWS_A_TOPIC)):
            self.topic_terms = _commonest(blocks[0], TOPIC_TERMS)
            common = blocks[0][:, self.topic_terms]
            self.topics = randomized_svd(common, count, n_iter=3, random_state=SEED)[2].T

    def _joined(
        self, counts: Counts, blocks: list[sparse.csr_array], scores: list[np.ndarray]
    ) -> np.ndarray:
        lengths = [np.log1p(column[:, :WORD_SLOTS].sum(axis=1)) for column in counts.values()]
        topics = [] if self.topics is None else [blocks[0][:, self.topic_terms] @ self.topics]
        return np.column_stack([*lengths, *topics, *scores])


def summarise(sample: Sample) -> tuple[TextSummary, np.ndarray]:
    """Fit a summary of a sample's free text, or recall it. Returns it and the rows' features."""
    counts, layout = sample.table.words(), sample.layout
    # Copies of a row, as a bootstrap makes, must not predict each other.
    rows = pd.util.hash_pandas_object(pd.DataFrame(sample.table.values()), index=False).to_numpy()
    units = Layout(layout.size, layout.labels, rows if layout.groups is None else layout.groups)
    splits = units.folds(5) or layout.shuffled().folds(5)
    cells = [(column.data, column.indices, column.indptr) for column in counts.values()]
    key = str(joblib.hash((list(counts), cells, sample.y, sample.weights, splits)))
    if (found := _SUMMARIES.get(key)) is None:
        summary = TextSummary(key)
        found = summary, summary.fit_transform(counts, sample, splits)
        if sum(_size(*kept) for kept in list(_SUMMARIES.values())) > _SUMMARY_BYTES:
            _SUMMARIES.clear()
        _SUMMARIES[key] = found
    return found


def _size(summary: TextSummary, features: np.ndarray) -> int:
    # Each term has its slot and its IDF beside its slopes.
    return features.nbytes + sum(slopes.nbytes + 8 * len(slopes) for slopes, _ in summary.ridges)


def _blocks(counts: Counts) -> list[sparse.csr_array]:
    words = [column[:, :WORD_SLOTS] for column in counts.values()]
    letters = [column[:, WORD_SLOTS:] for column in counts.values() if column.shape[1] > WORD_SLOTS]
    # Free text comes before titles.
    pooled = [sum(words[1 : len(letters)], words[0])] if len(letters) > 1 else []
    return [*pooled, *words, *letters]


def _commonest(block: sparse.csr_array, limit: int) -> np.ndarray:
    """The columns of at most `limit` terms that each occur in two rows or more."""
    rows = np.bincount(block.indices)
    repeated = np.flatnonzero(rows >= 2)
    return np.sort(repeated[np.argsort(-rows[repeated], kind="stable")[:limit]]).astype(np.int32)


def _ridge(X: sparse.csr_array, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Slopes and intercept of a ridge that shrinks less the terms whose rows' targets stand out."""
    present = sparse.csr_array((np.ones_like(X.data), X.indices, X.indptr), shape=X.shape).T
    deviations = (y - np.average(y, axis=0, weights=weights)) * weights[:, None]
    effects = (present @ deviations) / (present @ weights + 5)[:, None]
    scale = np.mean(effects**2, axis=1) ** 0.25
    scaled = X.copy()
    scaled.data *= scale[X.indices]
    if not scaled.data.any():
        return np.zeros_like(effects), y.mean(axis=0)
    # The rows keep their overall size, so that one penalty suits every table.
    size = np.linalg.norm(scaled.data) / np.linalg.norm(X.data)
    ridge = Ridge(_PENALTY * float(size) ** 2, solver="sparse_cg", tol=1e-2).fit(scaled, y, weights)
    slopes = ridge.coef_.reshape(y.shape[1], -1).T * scale[:, None]
    return np.ascontiguousarray(slopes), ridge.intercept_

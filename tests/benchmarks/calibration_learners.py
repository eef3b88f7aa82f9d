"""Small learners that fit a whole stack of models at once, so that simulations are cheap.

Each takes features of shape (models, rows, columns) and returns predictions (models, test rows).
"""

import zlib

import numpy as np

NEIGHBOURS = 5
DEPTH, LEAF = 5, 3
CUTS = np.linspace(-2, 2, 11)


def linear(x, y, train, test):
    """Ridge regression."""
    seen = x.take(train, axis=1).transpose(0, 2, 1)
    centre = (seen @ np.ones((len(train), 1))) / len(train)
    gram = seen @ seen.transpose(0, 2, 1) - len(train) * centre * centre.transpose(0, 2, 1)
    mean = y[train].mean()
    weights = np.linalg.solve(gram + np.eye(x.shape[2]), seen @ (y[train, None] - mean))
    return (x.take(test, axis=1) @ weights - centre.transpose(0, 2, 1) @ weights)[..., 0] + mean


def erratic(x, y, train, test):
    """Ridge regression with random errors in its weights, like a net that depends on its seed."""
    errors = np.random.default_rng(zlib.crc32(y[train].tobytes())).normal(
        0, 0.1, (len(x), x.shape[2], 1)
    )
    return linear(x, y, train, test) + (x[:, test] @ errors)[..., 0]


def knn(x, y, train, test):
    x = x.astype(np.float32)
    seen = x[:, train].transpose(0, 2, 1).copy()
    distance = (seen**2).sum(axis=1, keepdims=True) - 2 * x[:, test] @ seen
    near = distance <= np.sort(distance)[..., NEIGHBOURS - 1, None]
    return near @ y[train].astype(np.float32) / near.sum(axis=2)


def tree(x, y, train, test):
    """A greedy least-squares tree on binned features, grown one level at a time."""
    models, rows, columns = x.shape
    bins = np.digitize(x, CUTS)
    width = len(CUTS) + 1
    cells = bins[:, train] + np.arange(columns) * width
    targets = np.broadcast_to(y[train, None], cells.shape).ravel()
    model = np.arange(models)[:, None]
    node = np.repeat(model, rows, axis=1)
    for level in range(DEPTH):
        shape = (models * 2**level, columns, width)
        cell = (node[:, train, None] * columns * width + cells).ravel()
        count, total = (
            np.bincount(cell, weights, np.prod(shape)).reshape(shape).cumsum(axis=2)
            for weights in (None, targets)
        )
        rest, rest_total = count[..., -1:] - count, total[..., -1:] - total
        merit = total**2 / count.clip(1) + rest_total**2 / rest.clip(1)
        merit[(count < LEAF) | (rest < LEAF)] = -2
        # The last bin sends every row left, which is how a small node stays whole.
        merit[..., -1] = -1
        column, cut = np.divmod(merit.reshape(shape[0], -1).argmax(axis=1), width)
        node = 2 * node + (bins[model, np.arange(rows), column[node]] > cut[node])
    leaves = node[:, train].ravel()
    totals = np.bincount(leaves, np.tile(y[train], models))
    return (totals / np.bincount(leaves).clip(1))[node[:, test]]

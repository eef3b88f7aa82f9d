import numpy as np
import pytest

from ensembles.models.net import NetClassifier, NetRegressor
from ensembles.models.numeric import as_columns


@pytest.mark.parametrize(("depth", "dropout", "coded"), [(2, 0.0, []), (3, 0.3, [1, 2])])
@pytest.mark.parametrize("classes", [0, 3])
def test_gradients_equal_finite_differences(classes, depth, dropout, coded):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(30, 3)), random.random((30, 1))
    y = np.arange(30) % classes if classes else random.normal(size=30)
    kind = NetClassifier if classes else NetRegressor
    X[:, coded] = random.integers(0, 3, (30, len(coded)))
    net = kind(width=5, epochs=1, knots=2, depth=depth, dropout=dropout)
    net.fit(X, y, categorical_feature=coded)
    net.layers_ = [random.normal(0, 0.7, layer.shape) for layer in net.layers_]
    target, slopes = as_columns(y, classes), [np.zeros_like(layer) for layer in net.layers_]
    # The same seed drops the same units in every pass.
    net._backpropagate(X, target, weights, slopes, np.random.default_rng(1))

    def loss():
        output = net._forward(X, np.random.default_rng(1))[-1]
        return (
            weights * (-target * np.log(output) if classes else (output - target) ** 2 / 2)
        ).sum()

    for layer, slope in zip(net.layers_, slopes, strict=True):
        for place in np.ndindex(layer.shape):
            layer[place] += 1e-6
            above = loss()
            layer[place] -= 2e-6
            assert (above - loss()) / 2e-6 == pytest.approx(slope[place], rel=1e-4, abs=1e-6)
            layer[place] += 1e-6


def test_soap_finds_a_signal_between_nearly_equal_columns_that_adam_misses():
    random = np.random.default_rng(0)
    gaps = random.normal(size=(1500, 4))
    X, y = random.normal(size=(1500, 1)) + 0.1 * gaps, np.sin(gaps[:, 0] - gaps[:, 1])
    adam, soap = (
        NetRegressor(32, 40, knots=0, decay=0.1, optimiser=name).fit(X[:1000], y[:1000])
        for name in ("adam", "soap")
    )
    assert soap.score(X[1000:], y[1000:]) > max(0.95, adam.score(X[1000:], y[1000:]))

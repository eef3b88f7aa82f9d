"""The optimisers that train the net. They update one flat vector that holds all parameters."""

from collections.abc import Sequence
from math import prod

import numpy as np

Shapes = Sequence[tuple[int, ...]]


def views(vector: np.ndarray, shapes: Shapes) -> list[np.ndarray]:
    """Cut a vector into arrays of the given shapes, which share its memory."""
    parts = np.split(vector, np.cumsum(list(map(prod, shapes)))[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


class AdamW:
    """Adam with decoupled weight decay. The caller fills `gradient`, and then calls `step`."""

    def __init__(self, shapes: Shapes) -> None:
        self.shapes, self.steps = shapes, 0
        vectors = np.zeros((5, sum(map(prod, shapes))), np.float32)
        self.values, self.gradient, self.decays, self.momentum, self.energy = vectors

    def step(self, rate: float) -> None:
        self.values -= rate * (self._direction() + self.decays * self.values)
        if self.steps % 50 == 0:
            # Denormal numbers are a hundred times slower.
            self.momentum[np.abs(self.momentum) < 1e-20] = 0
            self.values[np.abs(self.values) < 1e-10] = 0
        self.steps += 1

    def _direction(self) -> np.ndarray:
        self.momentum += 0.1 * (self.gradient - self.momentum)
        self.energy += 0.02 * (self.gradient * self.gradient + 1e-20 - self.energy)
        return self.momentum / (np.sqrt(self.energy) + 1e-8)


class Soap(AdamW):
    """AdamW on each matrix's principal axes, after the SOAP optimiser of Vyas and others.

    A step costs about twice as much, and a target with little noise needs far fewer.
    """

    # Finding the axes of a longer side would cost more than it saves.
    MAX_SIDE = 450

    def __init__(self, shapes: Shapes) -> None:
        super().__init__(shapes)
        self._direct, self._next_turn = np.zeros_like(self.values), 0
        vectors = self.gradient, self.momentum, self.energy, self._direct
        arrays = zip(*(views(vector, shapes) for vector in vectors), strict=True)
        matrices = [alike for alike in arrays if alike[0].ndim == 2]
        sides = matrices + [tuple(matrix.T for matrix in alike) for alike in matrices]
        self._sides = [_Side(*side) for side in sides if 1 < len(side[0]) <= self.MAX_SIDE]

    def _direction(self) -> np.ndarray:
        if turn := self.steps == self._next_turn:
            # The axes move quickly at first, and then ever more slowly.
            self._next_turn += min(2 + self.steps // 2, max(20, self.steps // 8))
        for side in self._sides:
            if turn or self.steps % 4 == 0:
                side.covariance += side.gradient @ side.gradient.T - 0.1 * side.covariance
            if turn:
                side.turn()
            side.gradient[:] = side.axes.T @ side.gradient
        self._direct[:] = super()._direction()
        for side in self._sides:
            side.direction[:] = side.axes @ side.direction
        return self._direct


class _Side:
    """The rows of one matrix, or of its transpose, and the axes along which their slopes vary."""

    def __init__(self, *arrays: np.ndarray) -> None:
        self.gradient, self.momentum, self.energy, self.direction = arrays
        self.axes = np.eye(len(self.gradient), dtype=np.float32)
        self.covariance = np.zeros_like(self.axes)

    def turn(self) -> None:
        """Find the axes anew, and carry Adam's averages over to them."""
        axes = np.linalg.eigh(self.covariance)[1]
        change, self.axes = axes.T @ self.axes, axes
        self.momentum[:] = change @ self.momentum
        self.energy[:] = (change * change) @ self.energy

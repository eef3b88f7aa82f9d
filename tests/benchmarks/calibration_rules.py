"""Simulated challenges, and the rules that judge them: the gate and the tests it is measured by."""

from dataclasses import dataclass, replace

import numpy as np

from ensembles.evaluation.folds import draw_folds
from ensembles.gate.folds import judge_folds
from ensembles.gate.multiplicity import spends_an_attempt
from ensembles.gate.resampling import Merits, Resampling
from ensembles.gate.ttest import corrected_estimate
from ensembles.gate.verdict import Rule

ALPHA = Rule().alpha
# Factors on n_test/n_train that hold the corrected t-test's level when it sees fold scores only.
FOLDS_ONLY = {"shuffled": 1.4, "grouped": 1.8, "ordered": 2.5}


@dataclass(frozen=True)
class Trial:
    """Some models' scores on one table's folds and holdout."""

    models: list[Merits]
    resampling: Resampling

    def verdict(self, challengers, champion=0, attempt=1):
        field = {str(number): self.models[number] for number in challengers}
        champion = self.models[champion]
        return judge_folds(field, champion, self.resampling, metric="", attempt=attempt)

    def turned(self, turn):
        """The same trial with another model as champion, and the others as its challengers."""
        return replace(self, models=self.models[turn:] + self.models[:turn])

    def without_holdout(self):
        return replace(self, resampling=replace(self.resampling, n_holdout=0))

    def gate(self, challenger, champion=0):
        """The gate's estimate for a lone challenger."""
        return self.resampling.estimate(self.models[challenger], self.models[champion])[0]

    def folds_only(self, challenger, champion=0, factor=None):
        """The corrected t-test on fold scores alone. A factor of 1 is the textbook's."""
        shared = self.resampling.n_test / self.resampling.n_train
        gains = self.models[challenger].folds - self.models[champion].folds
        return corrected_estimate(gains, (factor or FOLDS_ONLY[self.resampling.design]) * shared)

    def any_passes(self, challengers):
        """Whether one passes when each is a new attempt on the same rows."""
        attempt = 1
        for challenger in challengers:
            verdict = self.verdict([challenger], attempt=attempt)
            if verdict.passed:
                return True
            attempt += spends_an_attempt(verdict)
        return False


def trials_on(layout, outer, designs, predict, score):
    """A trial for each design, such as "5x3".

    `predict(train, test)` gives (models, rows), and `score(rows, predicted)` each model's merit.
    """
    fitted, trials = {}, {}

    def predicted(train, test):
        if (key := test.tobytes()) not in fitted:
            fitted[key] = predict(train, test)
        return fitted[key]

    for design in designs:
        count, repeats = map(int, design.split("x"))
        folds = replace(draw_folds(layout, outer, count, repeats), holdout_is_tested=True)
        whole = np.transpose([score(s[1], predicted(*s)) for s in [*folds.splits, outer]])
        without = []
        for train, test in [*folds.repeats[0], outer]:
            blocks = folds.blocks(layout, test)
            kept = [blocks != block for block in range(blocks.max() + 1)]
            scores = [score(test[k], predicted(train, test)[:, k]) for k in kept if k.any()]
            without.append(np.reshape(scores, (-1, len(whole))).T)
        models = [
            Merits(scores[:-1], scores[-1], [part[number] for part in without])
            for number, scores in enumerate(whole)
        ]
        trials[design] = Trial(models, folds.resampling)
    return trials


def lower_bounds(estimates):
    """For estimates by (table, pair of models): the gains, and the bounds that decide."""
    gains = np.array([[one.gain for one in row] for row in estimates])
    return gains, gains - np.array([[one.reach(ALPHA) for one in row] for row in estimates])


def detectable(gains, bounds):
    """For each pair, the true gain at which its bound would be above 0 on 4 tables in 5."""
    return np.quantile(gains.mean(axis=0) - bounds, 0.8, axis=0)

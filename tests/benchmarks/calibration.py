"""Measure the gate's false promotions and power: `python -m tests.benchmarks.calibration`.

Prints the tables of docs/calibration.md and draws its plots. Fails if any false-promotion rate
exceeds 5% by more than two standard errors.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from . import calibration_rows as unseen
from . import calibration_rules as rules
from .calibration_plots import plot_false_promotions, plot_power
from .calibration_rules import ALPHA, rate, trials_of
from .calibration_worlds import (
    BEYOND,
    CORRELATED_WORLDS,
    HANDICAPS,
    NULL_WORLDS,
    ORDERED,
    SHUFFLED,
    scores_of,
)

# Column: (rule, challengers).
GATE = {
    "Gate, 1": (rules.gate, 1),
    "Gate, best of 5": (rules.gate, 5),
    "Gate, best of 20": (rules.gate, 20),
    "Gate, 20 attempts": (rules.one_at_a_time, 20),
}
RIVALS = {
    "Corrected t-test, 1": (rules.textbook_holm, 1),
    "Plain t-test, best of 5": (rules.plain_ttest, 5),
    "Best mean of 5": (rules.best_mean, 5),
}
CORRECTIONS = {
    "Gate (max-T)": rules.gate,
    "Gate with Holm": rules.gate_with_holm,
    "Textbook Holm": rules.textbook_holm,
    "Nomination": rules.nomination,
    "Plain t-test": rules.plain_ttest,
    "Best mean": rules.best_mean,
}
# The handicap at which rules are compared in a field where only some challengers are better.
MIDDLE, BETTER = 4, 3


def false_promotions(worlds, load):
    table = {}
    for world in worlds:
        scores = load(world)
        for design in world.designs:
            table[f"{world.name}, {design}"] = {
                column: rate(rule, trials_of(world, scores, design, challengers))
                for column, (rule, challengers) in (GATE | RIVALS).items()
            }
    return table


def power_curves(world, scores, design, challengers, contenders):
    """The true gains, as shares of the champion's MSE, and each rule's promotion rates."""
    means = scores[design].mean(axis=(0, 2))
    gains = 1 - means[0] / means[: len(HANDICAPS)]
    trials = [trials_of(world, scores, design, challengers, step) for step in range(len(gains))]
    return gains, {name: [rate(rule, step) for step in trials] for name, rule in contenders.items()}


def mixed_field(world, scores):
    """All but a few challengers lose their true gain. Who is promoted then?"""
    trials = trials_of(world, scores, "5x3", world.challengers, MIDDLE)
    gain = np.mean([trial.challengers - trial.champion for trial in trials])
    lost = gain * (np.arange(world.challengers) >= BETTER)[:, None]
    trials = [replace(t, challengers=t.challengers - lost, inner=t.inner - lost) for t in trials]
    right, wrong = {}, {}
    for name, rule in CORRECTIONS.items():
        promoted = np.array([rule(trial) for trial in trials], dtype=float)
        right[name], wrong[name] = np.mean(promoted < BETTER), np.mean(promoted >= BETTER)
    return right, wrong


def correlation(world, scores):
    """The mean correlation between two challengers' fold differences, under the null."""
    trials = trials_of(world, scores, "5x3", 2)
    return np.mean([np.corrcoef(trial.challengers - trial.champion)[0, 1] for trial in trials])


def unseen_rows(seed, count):
    rng = np.random.default_rng(seed)
    table = {}
    for name, scenario in unseen.SCENARIOS.items():
        bare, gate = unseen.null_rates(scenario, rng, count)
        table[name] = {"Gate": gate, "Bare jackknife": bare}
    any_of_twenty = unseen.attempts_rate(partial(unseen.squared_errors, rows=500), rng, count)
    return table | {"MSE, 500 rows, 20 attempts": {"Gate": any_of_twenty}}


def show_limits(load, seed, count):
    """Cases where the gate does not claim its level."""
    show("Beyond the limits", false_promotions([BEYOND], load))
    rng = np.random.default_rng(seed)
    any_of_twenty = unseen.attempts_rate(partial(unseen.skewed, rows=50), rng, count)
    show("Beyond the limits", {"Lognormal losses, 50 rows, 20 attempts": {"Gate": any_of_twenty}})


def show(title, table):
    columns = list(next(iter(table.values())))
    print(f"\n| {title} | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    for name, row in table.items():
        cells = (f"{100 * row[column]:.1f}" if column in row else "" for column in columns)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def run(seed, count, folder, images):
    """Print and draw everything, and return the gate's worst false-promotion rate."""
    load = partial(scores_of, seed=seed, count=count, folder=folder)
    folds, rows = false_promotions(NULL_WORLDS, load), unseen_rows(seed, count)
    show("Scenario, folds x repeats", folds)
    show("Unseen rows", rows)
    show_limits(load, seed, count)
    false_rates = [row[column] for row in folds.values() for column in GATE]
    false_rates += [row["Gate"] for row in rows.values()]

    panels, mixed = {}, {}
    for world in CORRELATED_WORLDS:
        scores = load(world)
        title = f"{world.name}, correlation {correlation(world, scores):.2f}"
        panels[title] = power_curves(world, scores, "5x3", world.challengers, CORRECTIONS)
        right, wrong = mixed_field(world, scores)
        mixed |= {f"{world.name}: a better one": right, f"{world.name}: a null one": wrong}
        false_rates += [wrong["Gate (max-T)"], panels[title][1]["Gate (max-T)"][0]]
    show("Promoted", mixed)
    attempts = {f"Attempt {k}": partial(rules.gate, attempt=k) for k in (1, 2, 5, 20)}
    for world, design in ((SHUFFLED, "5x3"), (SHUFFLED, "5x1"), (ORDERED, "5x1"), (ORDERED, "8x1")):
        panels[f"{world.name}, {design}"] = power_curves(world, load(world), design, 1, attempts)
    for title, (gains, curves) in panels.items():
        heads = [f"{gain:.0%}" for gain in gains]
        show(title, {name: dict(zip(heads, row, strict=True)) for name, row in curves.items()})

    images.mkdir(parents=True, exist_ok=True)
    plot_false_promotions(folds, images / "calibration.png")
    plot_power(panels, len(CORRELATED_WORLDS), images / "calibration-power.png")
    return max(false_rates)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2, help="seed 1 chose the gate's constants")
    parser.add_argument("--scores", type=Path, help="a folder that keeps the simulated scores")
    parser.add_argument("--images", type=Path, default=Path(__file__).parents[2] / "docs/images")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = options.scores or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        worst = run(options.seed, options.simulations, folder, options.images)
    limit = ALPHA + 2 * np.sqrt(ALPHA * (1 - ALPHA) / options.simulations)
    print(f"\nThe gate's worst false-promotion rate is {worst:.1%}; the limit is {limit:.1%}.")
    return int(worst > limit)


if __name__ == "__main__":
    sys.exit(main())

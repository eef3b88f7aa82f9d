"""Measure the gate's false promotions and power: `python -m tests.benchmarks.calibration`.

Prints the tables behind docs/calibration.md, in percent. Fails if any rate of false calls exceeds
5% by more than two standard errors.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ensembles.gate.multiplicity import spends_an_attempt

from . import calibration_looks, calibration_rows
from .calibration_rules import ALPHA, detectable, lower_bounds
from .calibration_tables import PAIRS, TARGETS, RealTable
from .calibration_worlds import BEYOND, IDEAS, NULL_WORLDS

# Rows in a sample, simulations for each sample, and the gate's design with the one it replaces.
SAMPLES = ((1_500, 8, "5x1", "5x3"), (7_500, 10, "5x1", "5x1"), (260_000, 20, "3x1", "3x1"))


def show(title, row, checked=(), count=1):
    """Print a row of figures, and return whether the `checked` rates are within the level."""
    print(f"{title}: " + ", ".join(f"{name} {100 * value:.1f}" for name, value in row.items()))
    limit = ALPHA + 2 * np.sqrt(ALPHA * (1 - ALPHA) / count)
    return all(row[name] <= limit for name in checked)


def folds(options):
    """False promotions where no challenger is better, and the gain needed beside folds alone."""
    few, all_twenty = range(1, 6), range(1, 21)
    for world in [*NULL_WORLDS, BEYOND]:
        tables = [world.trials(options.seed, number) for number in range(options.simulations)]
        for design in world.designs:
            firsts = [table[design] for table in tables]
            trials = [trial.turned(turn) for turn in range(world.turns) for trial in firsts]
            gate = lower_bounds([[trial.gate(n) for n in all_twenty] for trial in trials])
            bare = lower_bounds([[t.without_holdout().gate(n) for n in few] for t in firsts])
            # Allowances only lower a bound, so nothing passes where no challenger would alone.
            at_risk = [t for t, bounds in zip(trials, gate[1], strict=True) if bounds.max() > 0]
            passes = {
                "best of 5": sum(trial.verdict(few).passed for trial in at_risk),
                "best of 20": sum(trial.verdict(all_twenty).passed for trial in at_risk),
                "20 attempts": sum(trial.any_passes(all_twenty) for trial in at_risk),
            }
            rates = {"one": np.mean(gate[1] > 0), "no holdout": np.mean(bare[1] > 0)}
            rates |= {name: count / len(trials) for name, count in passes.items()}
            longest = "8x1" if world.memory else "5x3" if design == "5x1" else design
            longest = longest if longest in world.designs else design
            rival = lower_bounds([[t[longest].folds_only(n) for n in all_twenty] for t in tables])
            textbook = lower_bounds([[t.folds_only(n, factor=1) for n in few] for t in firsts])
            means = np.array([[model.folds.mean() for model in t.models[:6]] for t in firsts])
            others = {
                "textbook": np.mean(textbook[1] > 0),
                "best mean of 5": np.mean(means.argmax(axis=1) > 0),
                f"detectable over {longest}": detectable(*gate).mean() / detectable(*rival).mean(),
            }
            checked = () if world is BEYOND else rates
            yield show(f"{world.name}, {design}", rates | others, checked, len(trials))


def attempts(options):
    """A better idea's chance as a first attempt, and after five poor ideas."""
    passed = []
    for number in range(options.simulations):
        trial, attempt = IDEAS.trials(options.seed, number)["5x1"], 1
        for poor in range(2, 7):
            attempt += spends_an_attempt(trial.verdict([poor], attempt=attempt))
        passed.append([trial.verdict([1], attempt=at).passed for at in (1, attempt, 6)])
    names = ("first attempt", "after five poor ideas", "if they all counted")
    yield show("Power", dict(zip(names, np.mean(passed, axis=0), strict=True)))


def tables(options):
    """Worse models promoted on real tables, and the gain needed beside folds alone."""
    for rows, dearer, design, other in SAMPLES if options.data else ():
        for file, target in TARGETS.items():
            table = RealTable.read(options.data / file, target)
            rng, count = np.random.default_rng(options.seed), options.simulations // dearer
            drawn = [table.trials(rng, rows, {design, other}) for _ in range(count)]
            samples, truth = zip(*drawn, strict=True)
            gate = lower_bounds([[s[design].gate(*pair) for pair in PAIRS] for s in samples])
            rival = lower_bounds([[s[other].folds_only(*pair) for pair in PAIRS] for s in samples])
            worse = np.array(truth) < 0
            wrong = (gate[1] > 0) & worse
            row = {
                "worse promoted": wrong.sum() / worse.sum(),
                "in the worst pair": wrong.mean(axis=0).max(),
                f"there by {other} alone": ((rival[1] > 0) & worse).mean(axis=0).max(),
                "bound above the truth": np.mean(gate[1] > truth),
                f"that of {other} alone": np.mean(rival[1] > truth),
                "detectable": np.exp(np.log(detectable(*gate) / detectable(*rival)).mean()),
            }
            title = f"{Path(file).stem}, {rows} rows, {design}"
            yield show(title, row, ["worse promoted", "in the worst pair"], count)


def rows(options):
    """False passes by the test on unseen rows."""
    rng, count = np.random.default_rng(options.seed), 10 * options.simulations
    for name, scenario in calibration_rows.SCENARIOS.items():
        bare, gate = calibration_rows.null_rates(scenario, rng, count)
        yield show(name, {"gate": gate, "bare jackknife": bare}, ["gate"], count)
    for size in 500, 5_000:
        scenario = partial(calibration_rows.squared_errors, rows=size)
        rate = calibration_rows.attempts_rate(scenario, rng, count // 4)
        yield show(f"MSE, {size} rows, 20 attempts", {"gate": rate}, ["gate"], count // 4)


def looks(options):
    """False calls over a year of looks, and true ones where the contender's losses are cut."""
    rng, count = np.random.default_rng(options.seed), options.simulations // 2
    for name, scenario in calibration_looks.SCENARIOS.items():
        row = {"false calls": calibration_looks.call_rate(*scenario, rng, count)}
        yield show(name, row, row, count)
    shuffled = calibration_looks.SCENARIOS["Shuffled, 200 rows a look"]
    power = partial(calibration_looks.call_rate, *shuffled, rng, count // 3)
    yield show("Found", {f"MSE cut by {cut:.0%}": power(cut) for cut in (0.05, 0.08, 0.12)})


def main():
    parts = {part.__name__: part for part in (attempts, folds, tables, looks, rows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, help="holds pool/ and tables/, for the real tables")
    parser.add_argument("--simulations", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2, help="seed 1 chose the gate's constants")
    options = parser.parse_args()
    with threadpool_limits(1):
        held = [held for name in options.parts or parts for held in parts[name](options)]
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())

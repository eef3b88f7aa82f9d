"""A made-up table with the squat studies' columns, for trying them without the real data."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

ROWS = 800
# Each compensation's share of weakest links, in rows of a thousand.
SHARES = {
    "LeftArmFallForward": 294,
    "RightArmFallForward": 219,
    "RightKneeMovesOutward": 131,
    "RightShoulderElevation": 117,
    "ExcessiveForwardLean": 61,
    "ForwardHead": 52,
    "LeftAsymmetricalWeightShift": 38,
    "LeftShoulderElevation": 26,
    "LeftKneeMovesOutward": 26,
    "RightKneeMovesInward": 21,
    "RightAsymmetricalWeightShift": 10,
    "LeftHeelRises": 3,
    "LeftKneeMovesInward": 1,
    "RightHeelRises": 1,
}
# NASM column: the angle column that it repeats.
REPEATS = {1: 5, 2: 7, 3: 1, 4: 10, 5: 13}


def synthetic_squats(joined: bool, seed: int = 42) -> pd.DataFrame:
    """The scores' file and, if `joined`, the compensations. Hidden severities drive them all."""
    rows = ROWS
    random = np.random.default_rng(seed)
    counts = np.maximum(2, np.round(np.array([*SHARES.values()]) * rows / 1000)).astype(int)
    counts[0] += rows - counts.sum()
    weakest = random.permutation(np.repeat(np.arange(len(SHARES)), counts))
    severity = random.normal(size=(rows, len(SHARES)))
    severity[np.arange(rows), weakest] = severity.max(axis=1) + random.exponential(0.7, rows)

    names = [f"No_{n}_Angle_Deviation" for n in range(1, 14)]
    names += [f"No_{n}_NASM_Deviation" for n in range(1, 26)]
    names += ["No_1_Time_Deviation", "No_2_Time_Deviation"]
    shape = (len(SHARES), len(names))
    loadings = random.normal(size=shape) * (random.random(shape) < 0.3)
    measured = severity @ loadings + random.normal(scale=0.8, size=(rows, len(names)))
    table = pd.DataFrame(ndtr((measured - measured.mean(0)) / measured.std(0)), columns=names)
    for nasm, angle in REPEATS.items():
        table[f"No_{nasm}_NASM_Deviation"] = table[f"No_{angle}_Angle_Deviation"]

    strain = np.logaddexp(0, 2 * severity) @ random.uniform(0.3, 1, len(SHARES))
    score = ndtr(
        0.25 - 0.7 * (strain - strain.mean()) / strain.std() + random.normal(0, 0.25, rows)
    )
    table.insert(0, "AimoScore", score)
    table["EstimatedScore"] = np.clip(1 - score + random.normal(0, 0.15, rows), 0, 1)
    table["ID"] = [f"synthetic-{number:04d}" for number in range(rows)]
    if joined:
        table[list(SHARES)] = np.logaddexp(0, severity)
    return table

import numpy as np
import pyarrow as pa
import pytest

from ensembles.models.number_cells import read_numbers
from ensembles.models.spelling import NUMBER, Spelling, Unreadable

PLAIN = Spelling(NUMBER)
COMMAS = Spelling(NUMBER, decimal=",")
POINTS = Spelling(NUMBER, decimal=",", thousands=".")
DOLLARS = Spelling(NUMBER, thousands=",", unit="$")
KILOS = Spelling(NUMBER, unit="kg")
PERCENT = Spelling(NUMBER, unit="%")
FRACTIONS = Spelling(NUMBER, fractions=True)

CERTAIN = {
    PLAIN: {"1.234": 1.234, "1234,5": 1234.5, "1 234,567": 1234.567, "(12)": -12, "$5": 5},
    COMMAS: {"1.234,5": 1234.5, "1234.5": 1234.5, "1,234": 1.234, "0.123": 0.123, "TRUE": 1},
    POINTS: {"8.883": 8883, "1,234.5": 1234.5, "1'234.567": 1234.567, "12-": -12},
    DOLLARS: {"$4,388": 4388, "($1,200.50)": -1200.5, "-$0.25": -0.25, "498.49": 498.49},
    KILOS: {"5 kg": 5, "5kg": 5, "5000 g": 5, "1100 mg": 0.0011, "5": 5},
    PERCENT: {"84%": 84, "84 %": 84, "84": 84, "(3%)": -3},
    FRACTIONS: {"84%": 0.84, "7%": 0.07, "0%": 0, "0.84": 0.84},
}


@pytest.mark.parametrize("spelling", CERTAIN)
def test_what_is_certain_is_converted_alone_and_in_any_batch(spelling):
    cells, values = map(np.array, zip(*CERTAIN[spelling].items(), strict=True))
    random = np.random.default_rng(0)
    batches = [*np.arange(len(cells))[:, None], *random.integers(0, len(cells), (8, 3))]
    for rows in batches:
        assert read_numbers(pa.array(cells[rows]), spelling).to_pylist() == values[rows].tolist()


@pytest.mark.parametrize(
    ("spelling", "cell", "problem"),
    [
        (PLAIN, "1,234", "decimal mark or a thousands mark"),
        (COMMAS, "1.234", "decimal mark or a thousands mark"),
        (PLAIN, "84%", "is in '%', but the training table had plain numbers"),
        (FRACTIONS, "0.5%", "is in '%'"),
        (PLAIN, "5 kg", "is in 'kg'"),
        (KILOS, "11 lb", "is in 'lb', but the training table was in 'kg'"),
        (KILOS, "5 km", "is in 'km'"),
        (KILOS, "1kg500", "not a number"),
        (DOLLARS, "5 €", "is in '€'"),
        (PLAIN, "1,23,4", "not a number"),
        (PLAIN, "many", "not a number"),
    ],
)
def test_the_rest_is_refused(spelling, cell, problem):
    with pytest.raises(Unreadable) as refusal:
        read_numbers(pa.array(["1", None, cell]), spelling)
    assert refusal.value.cell == cell and problem in refusal.value.problem

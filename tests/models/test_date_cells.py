import pandas as pd
import pyarrow as pa
import pytest

from ensembles.models.date_cells import read_dates, read_durations
from ensembles.models.spelling import DATE, ISO, Spelling, Unreadable


@pytest.mark.parametrize(
    ("layout", "cell", "date"),
    [
        ("%d/%m/%Y", "01/02/2024 13:55", "2024-02-01 13:55"),
        ("%d/%m/%Y", "1-2-24", "2024-02-01"),
        ("%m/%d/%Y", "1/2/2024 1:05 PM", "2024-01-02 13:05"),
        ("%m/%d/%Y", "2024-02-01T01:00+01:00", "2024-02-01"),
        ("%m/%d/%Y", "1 Feb 2024", "2024-02-01"),
        (ISO, "13/02/2024", "2024-02-13"),
    ],
)
def test_a_date_is_read_in_any_layout_that_is_certain(layout, cell, date):
    dates = read_dates(pa.array([cell, None]), Spelling(DATE, layout=layout))
    assert pd.Series(dates).tolist() == [pd.Timestamp(date), pd.NaT]


@pytest.mark.parametrize(
    ("layout", "cell"),
    [
        (ISO, "01/02/2024"),
        (ISO, "24/01/13"),
        (ISO, "2024"),
        (ISO, "45304"),
        (ISO, "today"),
        ("%d/%m/%Y", "01/31/2024"),
        ("%d/%m/%Y", "now"),
    ],
)
def test_other_dates_are_refused_whatever_comes_with_them(layout, cell):
    with pytest.raises(Unreadable) as refusal:
        read_dates(pa.array(["13/02/2024", cell]), Spelling(DATE, layout=layout))
    assert refusal.value.cell == cell


def test_a_duration_needs_its_unit():
    spans = read_durations(pa.array(["1 days 02:00:00", "P1DT2H"]))
    assert pd.Series(spans).tolist() == [pd.Timedelta(hours=26)] * 2
    with pytest.raises(Unreadable, match="3600"):
        read_durations(pa.array(["3600"]))

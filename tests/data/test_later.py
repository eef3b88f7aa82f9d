from datetime import datetime

import pandas as pd
import pytest

from ensembles.data.reading import AUTOMATIC, TableReader, read
from ensembles.data.sources import read_cells
from ensembles.errors import UserError

TRAINING = "day;n;size;share\n13/01/2024;1.234,5;S;84%\n01/02/2024;2,5;10;7%\n02/02/2024;1;M;9%\n"


@pytest.fixture
def later(tmp_path):
    """Reads the texts as the chunks of one later table, and returns its last row."""
    path = tmp_path / "table.csv"
    path.write_text(TRAINING)
    like = read(path)[1].spelling

    def later(*chunks):
        reader = TableReader(AUTOMATIC, like)
        for chunk in chunks:
            if isinstance(chunk, str):
                path.write_text(chunk)
            frame = reader.read(read_cells(path if isinstance(chunk, str) else chunk, AUTOMATIC))
        return frame.iloc[-1].tolist()

    return later


def test_a_short_file_is_read_like_the_training_file(later):
    assert later("Day;n;size\n01/02/2024;1,234;10\n") == [datetime(2024, 2, 1), 1.234, "10"]
    assert later("n;share\n1.234;84%\n") == [1234, 84]


def test_a_file_can_prove_another_spelling(later):
    rows = "day,n\n01/31/2024,1.5\n01/02/2024,1.234\n"
    assert later(rows) == [datetime(2024, 1, 2), 1.234]
    assert later("n,share\n1.234,7.5%\n") == [1.234, 7.5]
    assert later(rows, "day,n\n01/02/2024,1.234\n") == [datetime(2024, 1, 2), 1.234]


@pytest.mark.parametrize(
    ("chunks", "message"),
    [
        (["day,n\n45304,1\n"], "line 2: '45304' in column 'day' is not a date"),
        (["n,share\n1,2\n1,5 kg\n"], "line 3: '5 kg' in column 'share' is in 'kg'"),
        (["n,size\n1.234,S\n"], "'1.234' in column 'n' could have a decimal mark"),
        (["n;size\n1.234;S\n", "n;size\n1.5;S\n"], "the rows above were read with ','"),
        (["day,n\n01/02/2024,1\n", "day,n\n01/31/2024,1\n"], "'01/31/2024'.*not a date"),
    ],
)
def test_what_is_not_certain_is_refused_with_its_place(later, chunks, message):
    with pytest.raises(UserError, match=message):
        later(*chunks)


def test_a_sheet_in_percent_format_is_not_taken_for_tiny_percentages(later, tmp_path):
    pd.DataFrame({"share": [0.84], "size": "S"}).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(UserError, match="percent format"):
        later(tmp_path / "t.xlsx")

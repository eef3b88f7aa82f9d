import json

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ensembles.data.dataset import load
from ensembles.data.reading import read_table
from ensembles.data.spec import DataSpec
from ensembles.errors import UserError


@pytest.fixture(params=range(12))
def entry(request, shared_data):
    entry = json.loads((shared_data / "tables/tables.json").read_text())[request.param]
    return {**entry, "path": shared_data / "tables" / entry["file"]}


def test_tables_match_their_reference_reading(entry):
    path, options = entry["path"], entry["read_kwargs"]
    if path.suffix == ".xlsx":
        expected = pd.read_excel(path, engine="openpyxl")
    else:
        expected = pd.read_csv(path, **options)
    frame = read_table(path, names=options.get("names"))
    assert_frame_equal(frame, expected, check_dtype=False, check_exact=True)


def test_tables_pass_the_audit(entry):
    roles = {key: entry[key] for key in ("target", "drop", "group", "time")}
    spec = DataSpec(**roles, read={"names": entry["read_kwargs"].get("names")})
    dataset = load(spec, entry["path"])
    assert (dataset.task == "regression") == (entry["task"] == "regression")
    assert set(dataset.frame) - set(dataset.features) == {
        entry["target"],
        *entry["drop"],
        *filter(None, [entry["group"]]),
    }


def test_hourly_counts_are_a_sum_and_have_a_row_counter(shared_data):
    path = shared_data / "tables/hour.csv"
    with pytest.raises(UserError, match="--drop casual,registered or"):
        load(DataSpec(target="cnt"), path)
    assert load(DataSpec(target="cnt", drop=["casual", "registered"]), path).ids == ["instant"]


def test_squat_tables_join_into_fourteen_classes(shared_data):
    categories = list(read_table(shared_data / "aimo/scores_and_weaklink.csv"))[3:]
    spec = DataSpec(
        file="aimoscores.csv",
        join=[{"file": "scores_and_weaklink.csv", "key": "ID", "columns": categories}],
        derive={"WeakestLink": {"highest_of": categories}},
        target="WeakestLink",
        drop=["AimoScore", "EstimatedScore"],
    )
    dataset = load(spec, shared_data / "aimo")
    sizes = dataset.frame.WeakestLink.value_counts().tolist()
    assert (sum(sizes), len(sizes), sizes[0], sizes[-3:]) == (2094, 14, 617, [7, 3, 2])
    assert (len(dataset.features), dataset.ids, len(set(dataset.groups))) == (40, ["ID"], 2091)

import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.pyfunc.scoring_server import invocations
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

from ensembles import challenge
from ensembles.data import chunks
from ensembles.data.reading import read_table
from tests.support import numbers, write_study

URI = "models:/toy@champion"
LINEAR = {"baseline": "ridge", "repeats": 1}
ROWS, JSON = 80, "application/json"


def european(number, digits):
    return f"{number:,.{digits}f}".translate(str.maketrans(",.", ".,"))


def day(n):
    return pd.Timestamp("2024-01-01") + pd.Timedelta(hours=11 * n)


def one_of(*categories):
    return lambda n: categories[n % len(categories)]


# Each writes a whole number below 1,000 as a cell.
POINTS = {
    "floats": lambda n: f"{n / 8}",
    "dollars": lambda n: f"${n * 7.25:,.2f}",
    "thousands": lambda n: f"{n * 13:,}",
    "brackets": lambda n: f"({n})" if n % 3 else f"{n}",
}
COMMAS = {
    "floats": lambda n: european(n / 8, 3),
    "euros": lambda n: f"{european(n * 7.25, 2)} €",
    "large thousands": lambda n: european(n * 10 + 1001, 0),
    "any thousands": lambda n: european(n * 100, 0),
}
MEASURED = {
    "percent": lambda n: f"{n % 100}%",
    "kilos": lambda n: f"{n} kg",
    "flags": one_of("TRUE", "false"),
    "iso": lambda n: f"{day(n):%Y-%m-%dT%H:%M}+02:00",
    "day first": lambda n: f"{day(n):%d/%m/%Y %H:%M}",
    "month first": lambda n: f"{day(n):%m/%d/%y}",
}
LABELLED = {
    "words": one_of("Zürich", "yes", "New York"),
    "codes": one_of("007", "012", "120"),
    "mixed": one_of("1", "1.10", "TRUE", "x", "y"),
    "versions": one_of("1.1", "1.10", "v2", "v3", "v4"),
    "serials": one_of("12345678901234567890", "12345678901234567891"),
}


def awkward_table(seed):
    """Text cells in awkward spellings, with gaps in some columns, and a target that all affect."""
    random = np.random.default_rng(seed)
    writers = (COMMAS if seed % 2 else POINTS) | MEASURED | LABELLED
    table = pd.DataFrame(
        {
            name: map(write, random.integers(1, 1000, ROWS).tolist())
            for name, write in writers.items()
        }
    )
    for name in random.permutation(list(writers))[:8]:
        gaps = ["", "#DIV/0!"] + ["?", "-", "n/a"] * (name not in LABELLED)
        table.loc[random.choice(ROWS, 8, replace=False), name] = random.choice(gaps, 8)
    return table.assign(region=random.choice(["NA", "EU"], ROWS), y=random.integers(0, 999, ROWS))


def post(model, body, kind):
    reply = invocations(body, kind, model, model.metadata.get_input_schema())
    return json.loads(reply.response)["predictions"]


def predicted(command, text, *options):
    Path("rows.csv").write_text(text)
    (record,) = command.json("predict", "--name", "toy", "--data", "rows.csv", *options)
    return pd.read_csv("predictions.csv"), record


@pytest.mark.parametrize("seed", range(2))
def test_a_row_has_one_answer_by_every_route_and_in_any_batch(command, tmp_path, seed):
    table, random = awkward_table(seed), np.random.default_rng(seed)
    study = write_study(tmp_path, table, data={"id": [], "task": "regression"}, **LINEAR)
    command("baseline", "--study", study, "--jobs", 1)
    model, read = mlflow.pyfunc.load_model(URI), read_table("toy.csv")
    expected = mlflow.sklearn.load_model(URI).predict(read)
    assert len(model.metadata.get_input_schema().inputs) == table.shape[1] - 1
    batches = [np.arange(ROWS), *random.choice(ROWS, (3, 4)), *random.choice(ROWS, (10, 1))]
    for number, rows in enumerate(batches):
        cells = table.iloc[rows, random.permutation(table.shape[1])]
        typed = read.iloc[rows].to_json(orient="records", date_format="iso")
        answers = {
            "pyfunc": model.predict(cells),
            "CSV": post(model, cells.to_csv(index=False), "text/csv"),
            "JSON text": post(model, {"dataframe_records": cells.to_dict("records")}, JSON),
            "JSON": post(model, {"dataframe_records": json.loads(typed)}, JSON),
        }
        if number in (0, 1, 4):
            answers["predict"] = predicted(command, cells.to_csv(index=False))[0]["prediction"]
        for route, answer in answers.items():
            np.testing.assert_allclose(answer, expected[rows], rtol=1e-9, err_msg=route)


@pytest.fixture
def shop(command, tmp_path):
    random = np.random.default_rng(0)
    kilos, member = random.integers(1, 90, 60), random.choice(["yes", "no"], 60)
    y = kilos + 50 * (member == "yes") + random.normal(size=60)
    table = pd.DataFrame({"weight": [f"{n} kg" for n in kilos], "member": member, "y": y})
    command("baseline", "--study", write_study(tmp_path, table, **LINEAR), "--jobs", 1)


def test_every_row_is_kept_and_what_is_odd_is_counted(command, shop, monkeypatch):
    rows = "Weight,member\n5 kg,yes\n,\n5000 g,Yes\n-,-\n5,maybe\n5,maybe\n"
    whole, record = predicted(command, rows)
    assert len(whole) == record["rows"] == 6 and whole["prediction"][0] == whole["prediction"][2]
    assert record["unseen"] == {"member": 3} and record["empty_rows"] == 1
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 2)
    assert predicted(command, rows)[0].equals(whole) and predicted(command, rows)[1] == record

    Path("rows.csv").write_text("weight;member\n5 kg;\n6 kg;\n")
    said = command("predict", "--name", "toy", "--data", "rows.csv")
    assert "separated by ';'" in said and "Empty in every row: 'member'" in said

    before = Path("predictions.csv").read_bytes()
    Path("rows.csv").write_text(rows + "11 lb,no\n")
    error = command.error("predict", "--name", "toy", "--data", "rows.csv")
    assert "line 8: '11 lb' in column 'Weight' is in 'lb'" in error
    assert Path("predictions.csv").read_bytes() == before and not list(Path().glob(".*partial"))


def test_the_signature_has_types_and_a_made_up_example_that_is_served(shop):
    model = mlflow.pyfunc.load_model(URI)
    types = {spec["name"]: spec["type"] for spec in model.metadata.get_input_schema().to_dict()}
    assert types == {"weight": "any", "member": "string"}
    assert model.input_example.to_dict("records") == [{"weight": 0, "member": "example"}]
    request = Path(mlflow.artifacts.download_artifacts(URI), "serving_input_example.json")
    assert post(model, request.read_text(), JSON) == model.predict(model.input_example).tolist()


def test_a_file_with_spaces_in_its_header_is_served_by_the_baseline_and_its_heir(command, tmp_path):
    X, y = numbers(100)
    study = write_study(tmp_path, X.add_prefix(" ").assign(y=y), repeats=1)
    (result,) = command.json("run", "--study", study, "--jobs", 1)
    assert result["verdict"]["promoted_version"] == 2
    model, own_file = mlflow.pyfunc.load_model(URI), Path("toy.csv").read_text()
    np.testing.assert_allclose(post(model, own_file, "text/csv"), model.predict(X))
    np.testing.assert_allclose(predicted(command, own_file)[0]["prediction"], model.predict(X))


def test_a_model_of_arrays_is_not_given_a_tables_first_columns(command):
    X, y = numbers()
    challenge(Ridge(), X.to_numpy(), y, name="toy", cv=3)
    X.assign(y=y).to_csv("rows.csv")
    options = "--name", "toy", "--data", "rows.csv"
    assert "takes 5 unnamed columns" in command.error("predict", *options)
    assert "takes 5 unnamed columns" in command.error("evaluate", *options, "--target", "y")
    X.to_csv("rows.csv", index=False)
    command("predict", *options)
    assert pd.read_csv("predictions.csv")["prediction"].corr(y) > 0.9


def test_a_refresh_from_python_still_reads_the_first_files_spelling(command, tmp_path):
    X, y = numbers(400)
    written = X.assign(a=[f"{european(value, 2)} kg" for value in X["a"]], y=y)
    command("baseline", "--study", write_study(tmp_path, written[:300], **LINEAR))
    X["a"] = X["a"].round(2)
    assert challenge(DummyRegressor(), X, y, name="toy", cv=3).headline == "Refreshed"
    model = mlflow.pyfunc.load_model(URI)
    np.testing.assert_array_equal(model.predict(written), model.predict(X))

import json

import pandas as pd
import pytest
import yaml

FILES = """hour.csv AirQualityUCI.csv parkinsons_updrs.data ENB2012_data.xlsx diamonds.csv
bank-additional.csv Telco-Customer-Churn.csv mammography.csv winequality-white.csv ecoli.data
dry-beans.csv penguins.csv"""
# The automatic portfolio meets these tables in the benchmarks. Here two quick learners do.
QUICK = {
    "baseline": "constant",
    "learners": {
        "tree": {"model": "decision_tree", "params": {"min_samples_leaf": 20}},
        "lightgbm": {"model": "lightgbm", "params": {"n_estimators": 15}},
    },
    "ensembles": {"mean": {"kind": "average", "members": ["tree", "lightgbm"]}},
    "repeats": 1,
}


def run(command, tmp_path, table, name, data):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump({"name": name, "data": data, **QUICK}))
    return command.json("run", "--study", "study.yaml", "--data", table)[0]


@pytest.mark.parametrize("file", FILES.split())
def test_from_the_file_as_saved_to_predictions(command, shared_data, tmp_path, file):
    tables = json.loads((shared_data / "tables" / "tables.json").read_text())
    about, table = next(t for t in tables if t["file"] == file), shared_data / "tables" / file
    data = {key: about[key] for key in ("target", "drop", "group", "time")}
    if names := about["read_kwargs"].get("names"):
        data["read"] = {"names": names}
    result = run(command, tmp_path, table, "m", data)
    assert result["metric"] == ("rmse" if about["task"] == "regression" else "log_loss")
    assert result["verdict"]["comparison"] == "refit" and result["verdict"]["outcome"] != "blocked"
    command("predict", "--name", "m", "--data", table, "--version", 2)
    out = pd.read_csv("predictions.csv", dtype=str)
    # Rows of blanks are kept too, and the air-quality file ends with some.
    filled = out.drop(columns="prediction").dropna(how="all")
    assert len(filled) == about["rows"] and out["prediction"].notna().all()
    if about["task"] != "regression":
        assert (out["prediction"] == out[about["target"]]).mean() > 0.55


def test_resaved_copies_give_the_same_leaderboard(command, shared_data, tmp_path):
    frame = pd.read_csv(shared_data / "tables" / "penguins.csv").replace("Dream", "Drömö")
    frame.to_csv("plain.csv", index=False)
    frame.to_csv(
        "windows.csv", index=False, sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n"
    )
    frame.to_csv("wide.tsv", index=False, sep="\t", encoding="utf-16")
    (tmp_path / "titled.csv").write_text(
        "Penguins\n\n" + frame.rename(columns=str.upper).to_csv(index=False)
    )
    frame.to_excel("sheet.xlsx", index=False, startrow=2)
    frame.to_parquet("columns.parquet")
    files = ["plain.csv", "windows.csv", "wide.tsv", "titled.csv", "sheet.xlsx", "columns.parquet"]
    boards = [
        run(command, tmp_path, file, file, {"target": "species"})["leaderboard"] for file in files
    ]
    scores = [[(entry["fold_scores"], entry["holdout"]) for entry in board] for board in boards]
    assert scores == scores[:1] * len(files)

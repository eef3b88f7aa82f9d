import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import requests
from sklearn.base import clone

import ensembles.models
from ensembles.tracking import pickling
from tests.servers import answers, free_port, service
from tests.support import mixed, numbers, write_study

URI = "models:/toy@champion"
CLASSIFIERS = {
    "learners": {
        "logistic": "logistic",
        "xgb": {"model": "xgboost", "params": {"n_estimators": 5}},
    },
    "ensembles": {"stack": {"kind": "stacking", "members": ["logistic", "xgb"]}},
    "repeats": 1,
}
OWN_CLASS = """
from sklearn.linear_model import Ridge
def halve(values):
    return values / 2
class Own(Ridge):
    def predict(self, X):
        return 2 * halve(super().predict(X))
"""
WITHOUT_US = """
import sys
sys.modules["ensembles"] = sys.modules["own_code"] = None
import mlflow, pandas
frame = pandas.read_csv(sys.argv[2])
print(mlflow.pyfunc.load_model(sys.argv[1]).predict(frame).tolist())
print(mlflow.sklearn.load_model(sys.argv[1]).predict(frame).tolist())
"""


def test_raw_rows_are_served_in_process_and_over_http(command, tmp_path):
    frame = mixed()
    as_saved = frame.assign(when=frame["when"].dt.strftime("%d/%m/%Y"))
    command("run", "--study", write_study(tmp_path, as_saved, **CLASSIFIERS))
    expected = mlflow.sklearn.load_model(URI).predict_proba(frame)
    raw = pd.read_csv("toy.csv").drop(columns="label").iloc[:, ::-1]
    model = mlflow.pyfunc.load_model(URI)
    answer = model.predict(raw.astype({"цвет": "category"}), params={"probabilities": True})
    assert list(answer) == ["prediction", "probability_01", "probability_=2+2", "probability_None"]
    np.testing.assert_allclose(answer.iloc[:, 1:], expected)

    records = json.loads(raw[:20].to_json(orient="records"))
    odd = records[1] | {"size, (cm)": 30, "count[n]": None, "цвет": "never seen", "member": None}
    assert model.predict(pd.DataFrame([odd])).tolist() == ["None"]
    port = free_port()
    serve = [
        sys.executable,
        "-m",
        "mlflow",
        "models",
        "serve",
        "-m",
        URI,
        "-p",
        str(port),
        "--env-manager",
        "local",
    ]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    url = f"http://127.0.0.1:{port}"
    with service(
        serve,
        tmp_path / "log",
        answers(f"{url}/ping"),
        signal.SIGKILL,
        env=os.environ | {"PATH": path},
    ):

        def post(**request):
            return requests.post(f"{url}/invocations", timeout=60, **request)

        labels = answer["prediction"][:20].tolist()
        assert post(json={"dataframe_records": [*records, odd]}).json()["predictions"] == [
            *labels,
            "None",
        ]
        text = {
            "data": as_saved[:20].to_csv(index=False).encode(),
            "headers": {"Content-Type": "text/csv"},
        }
        assert post(**text).json()["predictions"] == labels
        asked = post(json={"dataframe_records": records, "params": {"probabilities": True}}).json()
        np.testing.assert_allclose(pd.DataFrame(asked["predictions"]).iloc[:, 1:], expected[:20])
        assert (
            "'many', which is not a number"
            in post(json={"dataframe_records": [odd | {"count[n]": "many"}]}).text
        )


def test_missing_codes_and_decimal_commas_are_served_as_they_were_read(command, tmp_path):
    X, y = numbers()
    study = write_study(tmp_path, data={"read": {"missing": [-200]}})
    X.mask(X > 1.8, -200).assign(y=y).to_csv("toy.csv", sep=";", decimal=",", index=False)
    command("run", "--study", study)
    model = mlflow.pyfunc.load_model(URI)
    expected = model.get_raw_model().predict(X.mask(X > 1.8))
    np.testing.assert_allclose(model.predict(pd.read_csv("toy.csv", sep=";")), expected)
    np.testing.assert_allclose(model.predict(X.mask(X > 1.8, -200)), expected)


def test_a_model_needs_neither_this_package_nor_the_users_own_code(command, tmp_path):
    (tmp_path / "own_code.py").write_text(OWN_CLASS)
    command(
        "run",
        "--study",
        write_study(tmp_path, learners={"ridge": "own_code.Own", "knn": "lightgbm"}),
    )
    folder = Path(mlflow.artifacts.download_artifacts(URI, dst_path=str(tmp_path / "model")))
    needs = {line.partition("==")[0] for line in (folder / "requirements.txt").read_text().split()}
    assert {"mlflow", "scikit-learn", "lightgbm"} <= needs and not any(
        "ensembles" in n or "xgb" in n for n in needs
    )
    out = subprocess.check_output(
        [sys.executable, "-I", "-c", WITHOUT_US, folder, "toy.csv"], text=True
    )
    for line in out.splitlines()[-2:]:
        np.testing.assert_allclose(
            json.loads(line), mlflow.pyfunc.load_model(URI).predict(numbers()[0])
        )


def test_an_older_releases_champion_runs_its_own_code_beside_ours_and_defends(
    command, tmp_path, monkeypatch
):
    stack = {"stack": {"kind": "stacking", "members": ["ridge", "knn"]}}
    with monkeypatch.context() as older:
        older.setattr(pickling, "digest", lambda *parts: "0" * 12)
        command("run", "--study", write_study(tmp_path, ensembles=stack))
    for name in [name for name in sys.modules if name.startswith("ensembles_models_000")]:
        del sys.modules[name]
    running = ensembles.models.ensemble.Ensemble.output
    (result,) = command.json("run", "--study", write_study(tmp_path))
    assert (
        result["verdict"]["comparison"] == "refit" and result["verdict"]["promoted_version"] is None
    )
    champion = mlflow.sklearn.load_model(URI)
    assert type(champion).__module__ == "ensembles_models_000000000000.ensemble"
    assert sys.modules["ensembles.models.ensemble"].Ensemble.output is running
    refit = next(entry["run_id"] for entry in result["leaderboard"] if entry["role"] == "champion")
    folder = mlflow.artifacts.download_artifacts(f"runs:/{refit}/model", dst_path=str(tmp_path))
    assert len(list(Path(folder, "code").iterdir())) == 2
    assert clone(champion).fit(*numbers()).score(*numbers(seed=1)) > 0.8

"""Fits and times AutoGluon. Run by the other benchmarks, in AutoGluon's own environment."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from stopwatch import prediction_times

folder = Path(sys.argv[1])
job = json.loads((folder / "job.json").read_text())
train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
with tempfile.TemporaryDirectory() as scratch:
    predictor = TabularPredictor(
        job["target"], job["task"], job["metric"], path=scratch, verbosity=0
    )
    start = time.perf_counter()
    predictor.fit(train, **job["fit"])
    times = {"fit_s": time.perf_counter() - start}
    predictor.persist()
    output = predictor.predict(test) if job["labels"] else predictor.predict_proba(test)
    if isinstance(output, pd.DataFrame):
        output = output[sorted(output.columns)]
    if job["time_predictions"]:
        times |= prediction_times(predictor.predict, test)
np.save(folder / "output.npy", np.array(output.to_numpy().tolist()))
(folder / "times.json").write_text(json.dumps(times))

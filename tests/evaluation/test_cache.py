import importlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ensembles.evaluation import recipes
from ensembles.evaluation.cache import FitCache
from ensembles.evaluation.fingerprints import sample_digest
from ensembles.evaluation.pools import Compute
from ensembles.evaluation.recipes import Recipe
from ensembles.evaluation.runner import Runner
from ensembles.models.sample import Sample
from tests.support import ROOT, build, evaluated, mixed, numbers

LEARNERS = {"ridge": "ridge", "knn": "knn"}
MODULE = """
from sklearn.linear_model import Ridge
import functools, helpers
SCALE = {scale}
@functools.cache
def offset():
    return {shift}
def shift(values):
    return values + offset()
class Mine(Ridge):
    def predict(self, X):
        from late.deep import LATE
        return helpers.bend(shift(super().predict(X))) * SCALE * LATE if 1 in {{1, "a", "b"}} else 0
"""


def tally(X, y, ensembles=None, learners=LEARNERS, progress=None):
    runner = Runner(Compute(1), FitCache.default(), progress or (lambda *_: None))
    evaluated(*build(X, y, learners, ensembles), runner)
    return runner.tally


def test_a_second_run_and_a_new_ensemble_fit_no_learner():
    X, y = numbers()
    assert tally(X, y).fitted == 12
    assert tally(X, y).fitted == 0
    assert (
        tally(X, y, {"new": {"kind": "average", "members": [*LEARNERS], "weights": [1, 2]}}).fitted
        == 0
    )
    assert (
        tally(X, y, learners={**LEARNERS, "knn": {"model": "knn", "params": {"p": 1}}}).fitted == 6
    )


def test_an_interrupted_run_resumes():
    def interrupt(done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tally(*numbers(), progress=interrupt)
    assert tally(*numbers()).fitted == 12 - 5


def test_damaged_entries_are_fitted_again():
    tally(*numbers())
    cut, flipped, swapped, donor, *_ = sorted(FitCache.default().folder.iterdir())
    cut.write_bytes(cut.read_bytes()[:50])
    flipped.write_bytes(
        flipped.read_bytes()[:-200] + bytes(8) + flipped.read_bytes()[-192:-1] + b"!"
    )
    swapped.write_bytes(donor.read_bytes())
    assert tally(*numbers()).fitted == 3


def test_stays_within_its_size_and_drops_the_least_recently_used(tmp_path):
    cache = FitCache(tmp_path / "fits", 100_000)
    for number in range(60):
        cache.put(str(number), bytes(4000))
        os.utime(cache.folder / f"{number}.fit", (number, number))
        assert cache.get("0") is not None
        assert sum(path.stat().st_size for path in cache.folder.iterdir()) <= 100_000
    assert cache.get("1") is None and cache.get("59") is not None


def test_concurrent_users_never_read_a_wrong_entry(tmp_path):
    def churn(seed):
        cache, hits = FitCache(tmp_path / "fits", 60_000), 0
        for key in np.random.default_rng(seed).integers(0, 30, 150).tolist():
            cache.put(str(key), [key] * 1500)
            value = cache.get(str(key // 2))
            assert value in (None, [key // 2] * 1500)
            hits += value is not None
        return hits

    with ThreadPoolExecutor(4) as threads:
        assert min(threads.map(churn, range(4))) > 0


def test_any_edit_to_the_data_changes_its_digest():
    frame = mixed()
    X, y = frame.drop(columns="label"), frame["label"]
    digests = {sample_digest(Sample.of(X, y, True)), sample_digest(Sample.of(X.copy(), y, True))}
    for column in X:
        edited = X.copy()
        edited.loc[250, column] = X[column][X[column] != X.loc[250, column]].dropna().iloc[0]
        digests.add(sample_digest(Sample.of(edited, y, True)))
    for extra in ("sample_weight", "groups", "time"):
        digests.add(sample_digest(Sample.of(X, y, True, **{extra: np.arange(300)})))
    digests.add(sample_digest(Sample.of(X, y[::-1], True)))
    digests.add(sample_digest(Sample.of(X.set_axis(X.index + 1), y, True)))
    assert len(digests) == 1 + X.shape[1] + 5


def write_code(folder, scale=1, shift=0, bend=0, late=1):
    (folder / "mine.py").write_text(MODULE.format(scale=scale, shift=shift))
    (folder / "helpers.py").write_text(f"def bend(values):\n    return values + {bend}\n")
    (folder / "late").mkdir(exist_ok=True)
    (folder / "late" / "deep.py").write_text(f"LATE = {late}\n")


def test_any_edit_to_a_custom_class_changes_its_recipe(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    digests = []
    for edit in ({}, {}, {"scale": 2}, {"shift": 1}, {"bend": 1}, {"late": 2}):
        write_code(tmp_path, **edit)
        importlib.invalidate_caches()
        digests.append(Recipe.of(importlib.import_module("mine").Mine()).digest)
        del sys.modules["mine"], sys.modules["helpers"]
    assert digests[0] == digests[1] and len(set(digests)) == 5


def test_a_custom_class_has_one_recipe_in_every_process(tmp_path):
    write_code(tmp_path)
    code = "import mine, ensembles.evaluation.recipes as f; print(f.Recipe.of(mine.Mine()).exact)"
    environments = [os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": str(ROOT)} for seed in "12"]
    one, other = (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=e)
        for e in environments
    )
    assert one == other


def test_lambdas_and_library_versions_are_part_of_the_key(monkeypatch):
    def scaled(factor):
        return Recipe.of(make_pipeline(FunctionTransformer(lambda X: X * factor), Ridge()))

    assert scaled(2).exact == scaled(2).exact != scaled(3).exact
    before = scaled(2).exact
    monkeypatch.setattr(recipes, "builds", lambda modules: ["scikit-learn==99"])
    assert scaled(2).exact != before

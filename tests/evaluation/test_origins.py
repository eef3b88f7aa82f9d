import importlib
import subprocess
import sys

import xgboost

from ensembles.evaluation.origins import is_local, requirements
from ensembles.evaluation.recipes import Recipe


def test_a_recipe_does_not_depend_on_what_is_imported():
    code = (
        "from sklearn.linear_model import Ridge\n"
        "from ensembles.evaluation.recipes import Recipe\n"
        "before = Recipe.of(Ridge()).exact\n"
        "import lightgbm, xgboost\n"
        "print(before, Recipe.of(Ridge()).exact)"
    )
    before, after = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert before == after


def test_nor_on_which_of_the_users_own_submodules_are(tmp_path, monkeypatch):
    (tmp_path / "toolbox").mkdir()
    (tmp_path / "toolbox" / "__init__.py").write_text("SCALE = 2")
    (tmp_path / "toolbox" / "plots.py").write_text("COLOUR = 'red'")
    (tmp_path / "uses_toolbox.py").write_text("import toolbox\ndef f(X): return X * toolbox.SCALE")
    monkeypatch.syspath_prepend(tmp_path)
    function = importlib.import_module("uses_toolbox").f
    before = Recipe.of(function).digest
    importlib.import_module("toolbox.plots")
    assert Recipe.of(function).digest == before


def test_a_library_installed_into_any_folder_is_pinned_and_its_neighbour_is_not(
    tmp_path, monkeypatch
):
    about = tmp_path / "far_library-1.2.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: far-library\nVersion: 1.2\n")
    (about / "RECORD").write_text("far_library/__init__.py,,\n")
    for name in ("far_library", "own_code"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    for _ in ("before importing", "after"):
        assert is_local("own_code") and not is_local("far_library")
        assert requirements(["far_library", "own_code"]) == ["far-library==1.2"]
        importlib.import_module("far_library"), importlib.import_module("own_code")


def test_xgboost_is_pinned_under_the_name_that_every_platform_has():
    assert requirements(["xgboost.sklearn"]) == [f"xgboost=={xgboost.__version__}"]

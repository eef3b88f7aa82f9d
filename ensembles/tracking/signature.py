"""What a logged model says of its inputs: their types, a made-up example, and their spelling."""

import json
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import AnyType

from ..models.serving import Input, Inputs
from ..models.spelling import DATE, DURATION, ISO, NUMBER, TEXT, Spelling

EXAMPLE_FILE, REQUEST_FILE = "input_example.json", "serving_input_example.json"
_MADE_UP = {DATE: "2000-01-01", DURATION: "P0DT1H0M0S", TEXT: "example"}


def input_schema(inputs: Inputs, champion: Schema | None = None) -> Schema | None:
    """The input side of the signature. Columns that the champion also takes keep its types.

    Text is `string`. MLflow's other types refuse gaps or whole numbers, or guess at dates, so the
    other columns are `any` and the model checks them itself.
    """
    if champion and not (champion.has_input_names() or inputs.named):
        return champion
    theirs = champion.input_dict() if champion and champion.has_input_names() else {}
    padded = {name.strip(): name for name in map(str, theirs) if name != name.strip()}
    columns, aliases = [], []
    for name, one in inputs.columns.items():
        kind = _type_of(one, theirs[name].type if name in theirs else None)
        # MLflow passes on only the names that it is given, so `a, b` needs both "b" and " b".
        alias = padded.get(name, one.spelling.heading)
        alias = None if alias in inputs.columns else alias
        required = not alias and (name not in theirs or theirs[name].required)
        columns.append(ColSpec(kind, name if inputs.named else None, required))
        aliases += [ColSpec(kind, alias, required=False)] if alias else []
    return Schema([*columns, *aliases]) if columns else None


def input_example(
    inputs: Inputs, schema: Schema | None, predict: Callable[[Any], Any]
) -> pd.DataFrame | None:
    """One made-up row that the estimator's `predict` takes, or None if it takes none.

    Only if the estimator refuses unknown categories does the row have each column's commonest.
    """
    if schema is None or schema.is_tensor_spec() or len(schema.inputs) < len(inputs.columns):
        return None
    pairs = list(zip(inputs.columns.items(), schema.input_types(), strict=False))
    for known in (False, True):
        try:
            row = pd.DataFrame({name: _made_up(one, kind, known) for (name, one), kind in pairs})
            with warnings.catch_warnings(action="ignore"):
                predict(inputs.typed(row))
        except Exception:  # Somebody else's estimator may refuse a made-up row in any way.
            continue
        return row if inputs.named else row.set_axis(range(len(pairs)), axis=1)
    return None


def save_example(folder: Path, example: pd.DataFrame | None) -> dict[str, str] | None:
    """Write the example in a model's folder, and return what MLmodel must say of it."""
    # MLflow's only public way to this is the `save_model` of one of its own flavors.
    if example is None:
        return None
    rows = json.loads(example.to_json(orient="split", index=False, date_format="iso"))
    named = all(isinstance(name, str) for name in example)
    rows = rows if named else {"data": rows["data"]}
    (folder / EXAMPLE_FILE).write_text(json.dumps(rows))
    (folder / REQUEST_FILE).write_text(json.dumps({"dataframe_split": rows}, indent=2))
    return {
        "artifact_path": EXAMPLE_FILE,
        "serving_input_path": REQUEST_FILE,
        "type": "dataframe",
        "pandas_orient": "split" if named else "values",
    }


def describe_inputs(inputs: Inputs) -> dict[str, Any]:
    """The kind of each named column, and what is unusual in its spelling, for MLmodel."""
    usual, spelling = asdict(Spelling(TEXT)), {}
    for name, one in inputs.columns.items() if inputs.named else ():
        fields = {key: value for key, value in vars(one.spelling).items() if value != usual[key]}
        fields.pop("kind", None)
        if fields:
            spelling[name] = {k: list(v) if isinstance(v, tuple) else v for k, v in fields.items()}
    return {"kinds": inputs.kinds, "spelling": spelling}


def stored_spelling(about: dict[str, Any], schema: Schema | None) -> dict[str, Spelling]:
    """The spelling of a logged model's inputs, from our metadata or else from its signature."""
    if not about:
        named = schema.inputs if schema and schema.has_input_names() else []
        return {str(c.name): Spelling(TEXT) for c in named if c.type == DataType.string}
    if about["format"] == 1:
        return _spelling_of_format_1(about["kinds"], about["spelling"])
    found = {}
    for name, kind in about["kinds"].items():
        fields = about["spelling"].get(name, {})
        found[name] = Spelling(kind, **fields | {"missing": tuple(fields.get("missing", ()))})
    return found


def _spelling_of_format_1(kinds: dict[str, str], file: dict[str, Any]) -> dict[str, Spelling]:
    """Format 1 has one spelling for the whole file, and no units."""
    codes, uncoded = tuple(file["missing"]), set(file["uncoded"])
    # Only columns that a file held as text: the model takes other categories in their own type.
    found = dict.fromkeys(file["text"], Spelling(TEXT, codes))
    for name, kind in kinds.items():
        if kind == DATE:
            found[name] = Spelling(DATE, codes, layout=file["dates"].get(name, ISO))
        elif kind == NUMBER:
            missing = () if name in uncoded else codes
            found[name] = Spelling(NUMBER, missing, file["decimal"], file["thousands"], unit=None)
    return found


def _type_of(one: Input, champions: Any) -> Any:
    # The server leaves only a `string` column of a CSV request as it was written.
    if champions is not None and not (one.needs_text and isinstance(champions, AnyType)):
        return champions
    return DataType.string if one.needs_text or one.is_plain_text else AnyType()


def _made_up(one: Input, declared: Any, known: bool) -> Any:
    cell: Any = _MADE_UP.get(one.spelling.kind, int(known))
    if known and one.categories and one.categories.known:
        cell = str(next(iter(one.categories.known)))
    if isinstance(declared, AnyType):
        return [cell]
    if declared == DataType.string:
        return [str(cell)]
    return pd.Series([cell]).astype(declared.to_pandas())

import pandas as pd
import pytest
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType
from sklearn.preprocessing import OneHotEncoder

from ensembles.models.serving import Inputs
from ensembles.models.spelling import DATE, NUMBER, TEXT, Spelling
from ensembles.tracking.signature import (
    describe_inputs,
    input_example,
    input_schema,
    stored_spelling,
)

X = pd.DataFrame(
    {
        "n": [1, 2, 3],
        "city": ["Oslo", "Rome", "Rome"],
        "gappy": ["a", None, "b"],
        "zip": ["007", "120", "120"],
        "version": ["1.1", "1.10", "1.10"],
    }
)


def types(schema):
    return {spec["name"]: spec["type"] for spec in schema.to_dict()}


def test_text_is_a_string_where_that_refuses_no_training_row_or_is_needed():
    expected = {"n": "any", "city": "string", "gappy": "any", "zip": "any", "version": "string"}
    assert types(input_schema(Inputs.of(X))) == expected


def test_the_champions_types_stay_unless_they_would_lose_values():
    champion = Schema([ColSpec("double", "n"), *(ColSpec(AnyType(), c) for c in list(X)[1:])])
    assert types(input_schema(Inputs.of(X), champion)) == types(champion) | {"version": "string"}


def test_a_name_that_the_training_file_padded_is_taken_either_way_by_its_heirs_too():
    inputs = Inputs.of(X[["n"]], {"n": Spelling(NUMBER, heading=" n")})
    schema = input_schema(inputs)
    assert schema.optional_input_names() == ["n", " n"]
    assert input_schema(Inputs.of(X[["n"]]), schema) == schema
    assert inputs.typed(pd.DataFrame({" n": [4]})).to_dict("list") == {"n": [4]}


@pytest.mark.parametrize(("unknown", "city"), [("ignore", "example"), ("error", "Rome")])
def test_the_example_has_a_real_category_only_if_the_estimator_needs_one(unknown, city):
    inputs, encoder = Inputs.of(X[["city"]]), OneHotEncoder(handle_unknown=unknown).fit(X[["city"]])
    example = input_example(inputs, input_schema(inputs), encoder.transform)
    assert example.to_dict("list") == {"city": [city]}


def test_spelling_is_stored_and_that_of_format_1_is_still_read():
    spelling = {"n": Spelling(NUMBER, ("-9",), ",", unit="kg"), "city": Spelling(TEXT)}
    about = {"format": 2, **describe_inputs(Inputs.of(X[["n", "city"]], spelling))}
    assert stored_spelling(about, None) == spelling
    file = {"decimal": ",", "thousands": ".", "missing": ["-9"], "uncoded": ["m"], "text": ["t"]}
    kinds = {"n": NUMBER, "m": NUMBER, "d": DATE, "t": TEXT}
    about = {"format": 1, "kinds": kinds, "spelling": file | {"dates": {"d": "%d.%m.%Y"}}}
    assert stored_spelling(about, None) == {
        "n": Spelling(NUMBER, ("-9",), ",", ".", None),
        "m": Spelling(NUMBER, (), ",", ".", None),
        "d": Spelling(DATE, ("-9",), layout="%d.%m.%Y"),
        "t": Spelling(TEXT, ("-9",)),
    }

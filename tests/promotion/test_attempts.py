import json

import numpy as np
import pandas as pd
import pytest

from ensembles.promotion.attempts import attempt_number, describe_data
from ensembles.tracking.evidence import brief
from ensembles.tracking.history import Event
from ensembles.workflow.arguments import problem_from_arrays
from tests.gate.samples import NOISE, judge

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(3000, 4)), columns=list("abcy"))
CLASSES = TABLE.assign(y=np.tile([0, 1], 1500), c=RNG.choice(list("pqr"), 3000))
NO_TERMS = dict.fromkeys(["metric", "positive", "costs", "group", "time", "weight"])
NEAR_MISS = brief(judge({"a": NOISE + 0.005}))


def data(table):
    X, y = table.drop(columns="y"), table["y"]
    return describe_data(problem_from_arrays("m", X, y, y.dtype == int, 0.2, 5, [], **NO_TERMS))


def next_attempt(now, then, verdict=NEAR_MISS, champion=1, key="first"):
    event = Event("challenge", champion=champion, data=then, key=key, verdict=verdict)
    return attempt_number([event], 1, now, "second")


@pytest.mark.parametrize("table", [TABLE, CLASSES], ids=["numbers", "classes"])
@pytest.mark.parametrize(
    ("change", "attempt"),
    [
        (lambda table: table[:1000][::-1], 2),
        (lambda table: table[:1000].drop(columns="a"), 2),
        (lambda table: table[:1000].assign(a=table.a * 100, b=table.b + 1, d=table.a**2), 2),
        (lambda table: table[:600], 2),
        (lambda table: table[:1003], 2),
        (lambda table: table[:1030], 1),
        (lambda table: table[150:1150], 1),
        (lambda table: table[1000:2000], 1),
    ],
    ids=["reversed", "narrower", "rescaled", "fewer", "3 more", "grown", "slid", "disjoint"],
)
def test_only_new_rows_start_the_count_again(table, change, attempt):
    assert next_attempt(data(change(table)), data(table[:1000])) == attempt


@pytest.mark.parametrize(
    ("verdict", "attempt"),
    [
        (NEAR_MISS, 2),
        (brief(judge({"a": NOISE - 0.001})), 2),
        (brief(judge({"a": NOISE + 0.05})) | {"outcome": "blocked", "passed": False}, 2),
        (brief(judge({"a": NOISE - 0.008})), 1),
        (brief(judge({"a": NOISE - 0.05})), 1),
        (brief(judge({"a": 0.0})), 1),
        *((NEAR_MISS | {"comparison": kind}, 1) for kind in ("none", "refresh", "later_rows")),
    ],
)
def test_only_a_try_that_might_have_won_by_luck_counts(verdict, attempt):
    rows = data(TABLE[:200])
    assert next_attempt(rows, rows, json.loads(json.dumps(verdict))) == attempt


def test_the_same_input_or_another_champion_does_not_count():
    rows = data(TABLE[:200])
    assert next_attempt(rows, rows, key="second") == next_attempt(rows, rows, champion=2) == 1


@pytest.mark.parametrize(("rows", "attempt"), [(1000, 2), (990, 2), (1200, 1)])
def test_an_event_with_a_short_sketch_and_no_columns_is_understood(rows, attempt):
    then = data(CLASSES[:1000])
    del then["columns"], then["sketch"][32:]
    assert next_attempt(data(CLASSES[:rows]), then) == attempt


def test_the_description_leaves_room_in_an_event():
    assert len(json.dumps(data(CLASSES[:130]), separators=(",", ":"))) < 1800

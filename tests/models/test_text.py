import uuid

import numpy as np
import pandas as pd
import pytest

from ensembles.models.text import count_words, is_free_text

random = np.random.default_rng(0)
ENGLISH = ["the", "parcel", "came", "late", "but", "works", "well", "and", "looks", "cheap"]
NAMES = ["Ana", "Bo", "Cruz", "Dara", "Eze", "Finn", "Gupta", "Hana", "Ito", "Jones"]


def phrases(words, shortest, longest, joiner=" "):
    sizes = random.integers(shortest, longest + 1, 200)
    return pd.Series([joiner.join(random.choice(words, size)) for size in sizes])


TEXTS = {
    "reviews": phrases(ENGLISH, 5, 30),
    "titles": phrases(ENGLISH, 1, 7).str.title(),
    "mostly blank": phrases(ENGLISH, 5, 30).where(np.arange(200) % 5 == 0),
    "mostly one answer": phrases(ENGLISH, 5, 30).where(np.arange(200) % 5 == 0, "none"),
    "Russian": phrases(["заказ", "пришёл", "поздно", "но", "цел"], 4, 9),
    "Chinese": phrases(list("包裹到得很晚但是好用"), 8, 30, ""),
    "categorical": phrases(ENGLISH, 5, 30).astype("category"),
}
OTHERS = {
    "UUIDs": pd.Series([str(uuid.UUID(bytes=random.bytes(16))) for _ in range(200)]),
    "spaced codes": pd.Series([f"AB{n} X{n % 7}K 00{n}" for n in range(200)]),
    "numbered labels": pd.Series([f"Order for customer no. {n}" for n in range(200)]),
    "e-mails": phrases(NAMES, 3, 3, ".") + "@example.com",
    "paths": phrases(ENGLISH, 4, 6, "/"),
    "people": phrases(NAMES, 2, 4),
    "long categories": phrases(ENGLISH, 8, 9)[:6].repeat(30),
    "many short categories": phrases(ENGLISH, 3, 3)[:40].repeat(20),
    "numbers": pd.Series(range(200)),
    "nothing": pd.Series([None] * 200),
}


@pytest.mark.parametrize("name", [*TEXTS, *OTHERS])
def test_free_text_is_told_from_ids_and_categories(name):
    assert is_free_text((TEXTS | OTHERS)[name]) == (name in TEXTS)


def test_case_and_unicode_form_do_not_change_the_counts_and_a_gap_has_none():
    counts = count_words(pd.Series(["Café was late", "CAFE\u0301 was late", "late was café", None]))
    assert (counts[[0]] != counts[[1]]).nnz == 0 < (counts[[0]] != counts[[2]]).nnz
    assert counts[[3]].nnz == 0

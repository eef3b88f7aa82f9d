"""Telling free text from categories and IDs, and counting its words."""

import re
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

# Thai, Japanese and Chinese put no spaces between words, so each character counts as a token.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_PAIR = re.compile(f"[{_UNSPACED}]{{1,2}}")
_CELLS_READ = 1000
_TOKEN = re.compile(rf"[{_UNSPACED}!?]|[^\W{_UNSPACED}]+")
# Cutting words short joins their inflections in most languages, with no dictionary.
_STEM = 5
# Character n-grams help most in short cells, and cost most in long ones.
_SPELT_OUT = 160
# The first this many columns of counts are for words, and as many again for character n-grams.
WORD_SLOTS = 2**19


def is_free_text(column: pd.Series) -> bool:
    """Whether a column holds phrases, such as reviews or titles, and not categories or IDs.

    Codes, e-mail addresses, people's names and numbered labels such as "Order no. 17" do not count.
    """
    present, cells = _some_cells(column)
    if len(cells) < 20:
        return False
    phrases = [_plain_words(cell) for cell in cells]
    lengths = np.array([len(words) for words in phrases])
    capitalised = np.mean([all(word[0].isupper() for word in words) for words in phrases])
    if len(set(phrases)) < 5 or (capitalised > 0.9 and np.quantile(lengths, 0.95) <= 4):
        return False
    # Short phrases that keep recurring are categories.
    return bool(lengths.mean() >= (2.5 if 2 * len(cells) >= len(present) else 6))


def has_titles(column: pd.Series) -> bool:
    """Whether a column has many categories whose names share words, such as job titles.

    The words then say something about a category that is rare, or that training never saw.
    """
    _, cells = _some_cells(column)
    words = [word for cell in cells for word in _plain_words(cell.casefold())]
    return len(cells) > 40 and len(words) >= 2 * len(cells) and len(set(words)) < 0.6 * len(words)


def count_words(column: pd.Series, spelt: bool = True) -> sparse.csr_array:
    """Count each cell's words, pairs of words and, if `spelt`, character n-grams, in hashed slots.

    Hashing needs no vocabulary, so nothing is learnt and a table is counted once for all folds.
    """
    codes, cells = pd.factorize(column.astype("str").fillna("").str.normalize("NFKC"))
    hasher = partial(
        HashingVectorizer, n_features=WORD_SLOTS, alternate_sign=False, norm=None, dtype=np.float32
    )
    words = hasher(tokenizer=_stems, token_pattern=None, ngram_range=(1, 2)).transform(cells)
    if not spelt:
        return sparse.csr_array(words)[codes]
    letters = hasher(analyzer="char_wb", ngram_range=(3, 4)).transform(cells.str[:_SPELT_OUT])
    return sparse.csr_array(sparse.hstack([words, letters], format="csr"))[codes]


def _some_cells(column: pd.Series) -> tuple[pd.Series, set[str]]:
    """An even sample of a column's filled cells, and the distinct strings in it."""
    present = column.dropna()
    present = present.iloc[:: max(1, len(present) // _CELLS_READ)]
    return present, {cell for cell in present.tolist() if isinstance(cell, str)}


def _stems(text: str) -> list[str]:
    return [token[:_STEM] for token in _TOKEN.findall(text)]


def _plain_words(cell: str) -> tuple[str, ...]:
    """The cell's words that have letters and no digits."""
    words = _UNSPACED_PAIR.sub(r" \g<0> ", cell).split()
    return tuple(w for w in words if any(map(str.isalpha, w)) and not any(map(str.isdigit, w)))

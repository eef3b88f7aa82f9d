"""Telling which encoding a text file is in."""

import re
from pathlib import Path

import chardet

from ..errors import UserError

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = [*(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))), "gb18030", "big5"]
_WESTERN = "cp1252"
# A lone £ or é scores about alike in every code page, so another must lead by this much.
_CLEAR_LEAD = 0.02
_BLOCK = 2**20


def detect_encoding(path: Path, name: str, code_page: str | None = None) -> str:
    """The name of the file's codec. `code_page` is the one to expect if it is not Unicode."""
    guesses = chardet.detect_all(
        _telling_part(path),
        ignore_threshold=True,
        include_encodings=_UNICODE + _WINDOWS,
        compat_names=False,
    )
    scores = {guess["encoding"]: guess["confidence"] for guess in guesses}
    best = guesses[0]["encoding"]
    if best is None:
        raise not_text(name)
    if best in _UNICODE:
        return best.removesuffix("-sig")
    if code_page and not code_page.startswith("utf"):
        return code_page
    unclear = _WESTERN in scores and scores[best] - scores[_WESTERN] < _CLEAR_LEAD
    return _WESTERN if unclear else best


def not_text(name: str) -> UserError:
    return UserError(
        f"{name} is not text in a usual encoding. If it is compressed, a workbook, Parquet or "
        "Feather, end its name in that format's suffix, such as .gz, .xlsx or .parquet. "
        "Otherwise save it as UTF-8, or set `encoding` under `read` in a study."
    )


def _telling_part(path: Path) -> bytes:
    """The first cells that are not ASCII. Among a table's numbers they would go unnoticed."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            if b"\0" in block:  # UTF-16, UTF-32 or no text at all.
                return block
            if not block.isascii():
                cells = re.split(rb"[,;\t\r\n]", block + file.readline(_BLOCK))
                return b" ".join(dict.fromkeys(c for c in cells if not c.isascii())) + b"\n"
    return b""

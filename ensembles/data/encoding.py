"""Telling which encoding a text file is in."""

from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import UserError

# In order of preference. The library ranks readings by how much like prose they look, which on
# tables takes "°C" for Korean, so it is only asked which of these can decode the bytes.
_USUAL = ["utf_8", "utf_32", "utf_16", "cp1252"]
_BLOCK = 2**14


def detect_encoding(path: Path) -> str:
    matches = from_bytes(_telling_part(path), cp_isolation=_USUAL, threshold=inf)
    if not matches:
        raise not_text(path)
    return min((match.encoding for match in matches), key=_USUAL.index)


def not_text(path: Path) -> UserError:
    return UserError(
        f"{path.name} is not text in a usual encoding. Save it as UTF-8 CSV, xlsx or Parquet, "
        "or set `encoding` under `read` in a study."
    )


def _telling_part(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, ending between two characters."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            if not block.isascii():
                while not block[-4:].isascii() and (more := file.read(4)):
                    block += more
                return block
    return b""

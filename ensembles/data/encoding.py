"""Telling which encoding a text file is in."""

from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import UserError

# Tables hold too little prose to choose among all hundred encodings.
_USUAL = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_BLOCK = 2**14


def detect_encoding(path: Path) -> str:
    match = from_bytes(_telling_part(path), cp_isolation=_USUAL).best()
    if match is None:
        raise UserError(
            f"{path.name} is not text in a usual encoding. Save it as UTF-8 CSV, xlsx or Parquet, "
            "or set `encoding` under `read` in a study."
        )
    return match.encoding


def _telling_part(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, ending between two characters."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            if not block.isascii() or b"\0" in block:
                while not block[-4:].isascii() and (more := file.read(4)):
                    block += more
                return block
    return b""

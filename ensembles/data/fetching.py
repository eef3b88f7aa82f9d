"""Bringing a source's files to this machine, once, in a form that can be read many times."""

import bz2
import gzip
import lzma
import math
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from glob import has_magic
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import quote, unquote
from uuid import uuid4

import fsspec
import pyarrow as pa
from pyarrow import feather

from ..errors import UserError
from . import limits
from .credentials import masked
from .locations import COMPRESSED, expanded, is_url, local_path, safe_cause, short_name, storable
from .records import read_json_lines

TEXT, WORKBOOK, PARQUET, FEATHER, JSON_LINES = (
    "text",
    "workbook",
    "Parquet",
    "Feather",
    "JSON Lines",
)
_FORMATS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], WORKBOOK),
    **dict.fromkeys([".parquet", ".pq"], PARQUET),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], FEATHER),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], JSON_LINES),
}
_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".lz4": lambda path: pa.input_stream(path, compression="lz4"),
}
_WEB = re.compile(r"(?i)https?://")


@dataclass(frozen=True)
class Part:
    """One plain local file of a table."""

    path: Path
    # Its place in the source, such as year=2024/part-0.parquet.
    name: str
    format: str


@dataclass(eq=False)
class Fetched:
    """A table as local files. Those that are copies are deleted along with this object."""

    name: str
    most_bytes: float = math.inf
    format: str = TEXT
    parts: list[Part] = field(default_factory=list)
    _bytes: int = 0

    def count_bytes(self, size: int) -> None:
        self._bytes += size
        limits.check_bytes(self.name, self._bytes, self.most_bytes)

    def add_batches(self, name: str, batches: Iterable[pa.Table]) -> None:
        """Keep rows whose columns and types will only be known when the last has been seen."""
        for batch in batches:
            self.count_bytes(batch.nbytes)
            self.parts.append(Part(self.new_path(), name, FEATHER))
            feather.write_feather(batch, self.parts[-1].path)

    def new_path(self, name: str = "") -> Path:
        return self._folder / (uuid4().hex + PurePosixPath(name).suffix)

    @cached_property
    def _folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="ensembles-table-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


def fetch_files(location: str, most_bytes: float) -> Fetched:
    """The file, folder or glob at a path or an fsspec URL, downloaded and decompressed."""
    table = Fetched(short_name(location), most_bytes)
    with _reaching(location) as (system, root):
        files = _listed(system, root, location)
        local = local_path(expanded(location)) is not None
        paths = {
            name: Path(file) if local else table.new_path(name) for name, file in files.items()
        }
        if not local:
            system.get(list(files.values()), list(map(str, paths.values())))
    parts = [_unpacked(Part(path, name, TEXT), table) for name, path in paths.items()]
    formats = sorted({part.format for part in parts})
    if len(parts) > 1 and (len(formats) > 1 or formats == [WORKBOOK]):
        raise UserError(
            f"{storable(location)} matches {len(parts)} files ({', '.join(formats)}). Match one "
            "workbook, or files of one other format."
        )
    table.format = formats[0]
    for part in parts:
        if part.format == JSON_LINES:
            table.add_batches(part.name, read_json_lines(part.path, part.name))
        else:
            table.parts.append(part)
    return table


def names_files(location: str) -> bool:
    """Whether the location is a path, or a URL whose scheme fsspec knows."""
    address = expanded(location)
    return not is_url(address) or address.partition(":")[0] in fsspec.available_protocols()


def is_folder(location: str) -> bool:
    with _reaching(location) as (system, root):
        return not _WEB.match(root) and bool(system.isdir(root))


def exists(location: str) -> bool:
    with _reaching(location) as (system, root):
        return bool(system.exists(root) or system.glob(root))


@contextmanager
def _reaching(location: str) -> Iterator[tuple[fsspec.AbstractFileSystem, str]]:
    """The location's file system and its path there. No error that passes shows a credential."""
    address = expanded(location)
    try:
        yield _file_system(address)
    except UserError:
        raise
    except Exception as error:  # Each file system has its own error types.
        # Not chained, because the original message may hold credentials.
        if isinstance(error, FileNotFoundError):
            message = f"There is no file or folder {storable(location)}. Check the path."
            raise UserError(message) from None
        advice = "Install it" if isinstance(error, ImportError) else "Check it, and your access"
        cause = safe_cause(error, location)
        raise UserError(f"{storable(location)} cannot be read ({cause}). {advice}.") from None


def _file_system(address: str) -> tuple[fsspec.AbstractFileSystem, str]:
    if not is_url(address):
        return fsspec.filesystem("file"), str(Path(address).expanduser().absolute())
    if address.startswith("s3") and masked(address) != address:
        raise UserError(
            "An s3:// URL takes no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    options: dict[str, Any] = {}
    if _WEB.match(address):
        from aiohttp import ClientTimeout

        # Sent as it is written, or its signature would break; and for as long as bytes arrive.
        address = quote(address, safe="%/:=&?~#+!$,;'@()*[]")
        timeout = ClientTimeout(sock_connect=30, sock_read=300)
        options = {"encoded": True, "client_kwargs": {"timeout": timeout, "trust_env": True}}
    # A cached file system would remember a folder's listing, and miss this month's file.
    return fsspec.url_to_fs(address, skip_instance_cache=True, **options)


def _listed(system: fsspec.AbstractFileSystem, root: str, location: str) -> dict[str, str]:
    """The table's files in order, each under its name within the source."""
    if _WEB.match(root):
        return {short_name(root): root}
    literal = not has_magic(root) or system.exists(root)
    if literal and system.info(root)["type"] != "directory":
        return {short_name(root): root}
    top = root if literal else re.split(r"[*?\[]", root)[0].rpartition("/")[0]
    found = {root: {"type": "directory"}} if literal else system.glob(root, detail=True)
    files = {}
    for path, about in found.items():
        folder = about["type"] == "directory"
        for file in system.find(path) if folder else [path]:
            name = file.removeprefix(top).lstrip("/")
            if re.search(r"(^|/)(_delta_log/|\.hoodie/|metadata/.*\.metadata\.json)", name):
                raise UserError(
                    f"{storable(location)} is a Delta, Hudi or Iceberg table, whose files also "
                    "hold deleted rows. Export it to Parquet, or use a query."
                )
            # Writers keep their markers, checksums and unfinished files under such names.
            hidden = re.search(r"(^|/)[._][^/=]*(/|$)", name)
            if not hidden and (not folder or _format(name) == PARQUET):
                files[name] = file
    if not files:
        raise UserError(
            f"{storable(location)} is a folder without Parquet files. Name a table in it, or a "
            "pattern such as *.csv."
            if literal
            else f"There is no file that matches {storable(location)}. Check the pattern."
        )
    return dict(sorted(files.items(), key=lambda file: _by_number(file[0])))


def partition_of(name: str) -> dict[str, str | None]:
    """The columns that a file's folders give it: year=2024/part-0.parquet has a year."""
    pairs = (folder.partition("=") for folder in name.split("/")[:-1] if "=" in folder)
    return {
        unquote(column): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for column, _, value in pairs
    }


def _by_number(name: str) -> str:
    """A key that sorts part-2 before part-10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _format(name: str) -> str:
    return _FORMATS.get(PurePosixPath(name).suffix.lower(), TEXT)


def _unpacked(part: Part, table: Fetched) -> Part:
    """The part decompressed, with the format that its name gives it."""
    name = PurePosixPath(part.name)
    if name.suffix.lower() not in COMPRESSED:
        if _format(part.name) != JSON_LINES:
            table.count_bytes(part.path.stat().st_size)
        return replace(part, format=_format(part.name))
    try:
        with _opened(part) as (inner, packed), (path := table.new_path(inner)).open("wb") as plain:
            while block := packed.read(2**20):
                table.count_bytes(plain.write(block))
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise UserError(f"{part.name} cannot be decompressed ({error}). Save it again.") from error
    return Part(path, part.name, _format(inner))


@contextmanager
def _opened(part: Part) -> Iterator[tuple[str, IO[bytes]]]:
    """The name and the content of the one file in a compressed one."""
    name = PurePosixPath(part.name)
    if decompress := _DECOMPRESSORS.get(name.suffix.lower()):
        with decompress(part.path) as content:
            yield name.stem, content
        return
    with zipfile.ZipFile(part.path) as archive:
        members = [m for m in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX/)", m)]
        if len(members) != 1:
            raise UserError(
                f"{part.name} holds {len(members)} files: {', '.join(members[:5])}. "
                f"Name one as zip://FILE::{part.name}."
            )
        with archive.open(members[0]) as content:
            yield members[0], content

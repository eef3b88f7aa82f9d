"""Working out where each of a study's tables is."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from .credentials import split_parameters
from .fetching import exists, is_folder, names_files
from .locations import Query, absolute, inside, is_database, is_relative, local_path, with_query
from .sources import Source
from .spec import DataSpec


@dataclass(frozen=True)
class StudySources:
    """The sources of a study's main table, of the tables to join to it, and of its test rows."""

    main: Source
    joined: list[Source]
    test: str | Query | None


def locate(spec: DataSpec, source: Source | None, base: Path) -> StudySources:
    """The study's sources. `source` replaces its `file`, or is the folder of its files."""
    main: Source
    joined: list[Source]
    if source is None or isinstance(source, str | os.PathLike):
        given = None if source is None else os.fspath(source)
        location, query, folder = _main_table(spec, given, base)
        main = with_query(location, query)
        joined = [
            with_query(inside(folder, join.file) if join.file else location, join.query)
            for join in spec.join
        ]
    else:  # A DataFrame is already joined.
        location, query, main, joined = "", None, source, []
    test: str | Query | None = None
    if spec.test or spec.test_query:
        other = absolute(spec.test, base) if spec.test else location
        test = with_query(other, spec.test_query or (query if is_database(other) else None))
    return StudySources(main, joined, test)


def _main_table(spec: DataSpec, given: str | None, base: Path) -> tuple[str, str | None, str]:
    """The main table's location and query, and the folder that holds the files to join."""
    if given is None:
        if spec.file is None:
            raise UserError("No table is named. Pass --data FILE, or set `file` in the study.")
        return absolute(spec.file, base), spec.query, str(base)
    given = absolute(given)
    # A file may stand in for a study's database, and then has no use for its query.
    if is_database(given) or (spec.query and not (spec.file and names_files(given))):
        return given, spec.query, str(base)
    if spec.file and is_relative(spec.file) and is_folder(given):
        named = inside(given, spec.file)
        if exists(named) or not exists(inside(given, "**/*.parquet")):
            return named, spec.query, given
    folder = split_parameters(given)[0].rstrip("/").rpartition("/")[0]
    had_file = spec.file and local_path(spec.file) and not is_database(spec.file)
    return given, spec.query if had_file else None, folder or str(base)

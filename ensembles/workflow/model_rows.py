"""Reading a table for a logged model, as that model's training table was read."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.base import is_classifier

from ..data.cells import Cells
from ..data.names import find, find_all, listed, match
from ..data.reading import Reading, TableReader, interpret
from ..data.sources import Source, fetch, read_cells, read_chunks
from ..data.spec import ReadOptions
from ..errors import UserError
from ..models.spelling import Spelling
from ..tracking.loading import LoggedModel
from ..tracking.signature import stored_spelling


def read_for(
    model: LoggedModel, source: Source, text: Collection[str] = ()
) -> tuple[pd.DataFrame, Reading]:
    """The whole table under its own column names, and how it was read.

    The `text` columns, and the target of a classifier of ours, stay as they were written.
    """
    source = fetch(source)
    options = _options(model, source)
    cells = read_cells(source, options, _code_page(model))
    target = model.about.get("target")
    if target and is_classifier(model.estimator):
        text = [*text, target]
    needed = set(_inputs_in(cells, model).values())
    return interpret(cells, options, text=text, like=_spelling(model), needed=needed.__contains__)


def chunks_for(model: LoggedModel, source: Source) -> Iterator[tuple[Cells, pd.DataFrame, Reading]]:
    """Every row, in chunks: as written, as the model's inputs, and how all so far were read."""
    source = fetch(source)
    options = _options(model, source)
    reader, rows, found = TableReader(options, _spelling(model)), 0, None
    for chunk in read_chunks(source, options, keep_blank_rows=True, code_page=_code_page(model)):
        if found is None:
            found = _inputs_in(chunk, model)
            check_width(model, list(found), chunk.name)
        used = {column: chunk.columns[column] for column in found.values()}
        if len(next(iter(used.values()), ())):
            frame = reader.read(replace(chunk, columns=used))
            rows += len(frame)
            inputs = frame[list(found.values())].set_axis(list(found), axis=1)
            yield chunk, inputs, reader.reading(chunk, rows, len(chunk.columns))
    if not rows:
        raise UserError(f"{chunk.name} has no rows of data. Export it again.")


def check_width(model: LoggedModel, columns: list[str], table: str) -> None:
    """Refuse spare columns for a model that takes its inputs by place, and would take the first."""
    schema = model.description.get_input_schema()
    by_place = schema and not (model.columns or schema.is_tensor_spec())
    width = len(schema.inputs) if by_place else getattr(model.estimator, "n_features_in_", None)
    if not model.columns and width and width < len(columns):
        raise UserError(
            f"{model.uri} takes {width} unnamed columns, and {table} has {listed(columns)}. "
            "Leave in only its inputs, in the order of training."
        )


def _inputs_in(cells: Cells, model: LoggedModel) -> dict[str, str]:
    """The table's column for each of the model's inputs. If it names none, all but the target."""
    names = list(cells.columns)
    wanted = model.columns or [name for name in names if name != model.about.get("target")]
    found = match(wanted, names)
    if absent := [name for name in wanted if name not in found]:
        raise UserError(f"{cells.name} lacks {listed(absent, 30)}, which the model needs. Add it.")
    return found


def _spelling(model: LoggedModel) -> dict[str, Spelling]:
    return stored_spelling(model.about, model.signature.inputs if model.signature else None)


def _code_page(model: LoggedModel) -> str | None:
    """The encoding to expect of a file that is not Unicode, which a short one cannot show."""
    encoding = model.about.get("encoding")
    return None if encoding is None or encoding.startswith("utf") else str(encoding)


def _options(model: LoggedModel, source: Source) -> ReadOptions:
    """What the study said of its values holds for any file, and what it said of layout may not."""
    training, target, wanted = model.about.get("read", {}), model.about.get("target"), model.columns
    values = {key: training[key] for key in ("missing", "dates") if key in training}
    if not (wanted and training.keys() - values.keys()):
        return ReadOptions(**values)
    layouts: list[dict[str, Any]] = [{}, training]
    if names := training.get("names"):
        # A file with no header may also lack the target, or have just the inputs.
        features = [name for name in names if not find(name, [str(target)])]
        layouts += [{**training, "names": features}, {**training, "names": wanted}]
    for layout in layouts:
        options = ReadOptions(**{**values, **layout})
        with suppress(UserError):
            first = next(read_chunks(source, options, code_page=_code_page(model)))
            if len(find_all(wanted, list(first.columns))) == len(wanted):
                return options
    return ReadOptions(**values)

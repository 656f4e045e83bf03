"""pandas and Arrow frames, whose column types may differ from one frame to the next."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from freshgraph.extract.collector import Collector
from freshgraph.extract.limits import MAX_DEPTH
from freshgraph.extract.objects import column_of

_SLICE_ROWS = 250_000

Slices = Iterator[tuple[int, list[Any]]]


def frames_in(value: Any) -> Iterable[Any] | None:
    """None for what is not a frame. Any Arrow stream counts, such as a Polars frame or a DuckDB result."""
    if isinstance(value, pa.Table | pa.RecordBatch) or hasattr(value, "iloc"):
        return [value]
    return pa.RecordBatchReader.from_stream(value) if hasattr(value, "__arrow_c_stream__") else None


def add_frames(collector: Collector, place: str, frames: Iterable[Any]) -> None:
    row = 1
    for frame in frames:
        row += _add_frame(collector, place, frame, row)
        if collector.full:
            return


def _add_frame(collector: Collector, place: str, frame: Any, first: int) -> int:
    """Add a frame's rows, numbered from `first`, and return how many it has."""
    if hasattr(frame, "iloc"):
        header, slices = _from_pandas(frame, place)
    else:
        header, slices = _from_arrow(frame, place)
    if not header:
        return 0
    positions = collector.columns.match(place, header)
    row = first
    for count, columns in slices:
        collector.add(place, header, positions, columns, pa.arange(row, row + count))
        row += count
        if collector.full:
            break
    return row - first


def _from_arrow(frame: Any, place: str) -> tuple[list[str], Slices]:
    header = frame.schema.names
    parts = (frame.slice(start, _SLICE_ROWS) for start in range(0, len(frame), _SLICE_ROWS))
    return header, (
        (
            len(part),
            [_readable(column, place, name) for name, column in zip(header, part.columns, strict=True)],
        )
        for part in parts
    )


def _readable(column: Any, place: str, name: str) -> Any:
    """The column in a type that DuckDB takes without loss."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _readable(column.cast(kind.value_type), place, name)
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if pa.types.is_decimal256(kind) or pa.types.is_union(kind) or pa.types.is_duration(kind):
        return column_of(column.to_pylist(), place, name)
    return column


def _from_pandas(frame: Any, place: str) -> tuple[list[str], Slices]:
    frame = frame.to_frame() if frame.ndim == 1 else frame
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    header = list(map(str, frame.columns))
    parts = (frame.iloc[start : start + _SLICE_ROWS] for start in range(0, len(frame), _SLICE_ROWS))
    return header, (
        (len(part), [_from_series(part.iloc[:, i], place, name) for i, name in enumerate(header)]) for part in parts
    )


def _from_series(series: Any, place: str, name: str) -> Any:
    import numpy as np
    import pandas as pd

    typed = series.dtype.kind in "biufM" or isinstance(series.dtype, pd.StringDtype | pd.ArrowDtype)
    if typed and not isinstance(series.dtype, pd.SparseDtype):
        return _readable(pa.array(series, from_pandas=True), place, name)

    def plain(value: Any, depth: int = 0) -> Any:
        if isinstance(value, str) or depth > MAX_DEPTH:
            return value
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
            return [plain(each, depth + 1) for each in value]
        if isinstance(value, dict):
            return {key: plain(each, depth + 1) for key, each in value.items()}
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return None
        if isinstance(value, np.datetime64):
            return value.item() if value.dtype == "datetime64[D]" else pd.Timestamp(value)
        if isinstance(value, np.floating):
            return float(str(value))
        return value.item() if isinstance(value, np.generic) else value

    return column_of([plain(value) for value in series], place, name)

"""Scores of a Spark data frame or stream. Each partition fills an accumulator, and those merge."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from streamprc._accumulators.base import Mergeable, core_of
from streamprc._counts.settings import Settings
from streamprc._errors import InputError, MergeError, StateError, quote
from streamprc._extras import require_extra
from streamprc._input.times import MICROS
from streamprc._storage.blobs import dumps, loads
from streamprc._storage.files import StrPath, load_with, path_text, remove_unfinished, save_with
from streamprc._storage.locks import FileLock
from streamprc.integrations._partitions import Job, M

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["accumulate", "sink"]

_sql = require_extra("pyspark.sql", "spark")
_arrow = require_extra("pyarrow", "spark")

_BINARY = "UTF8_BINARY"
_URL = re.compile(r"\w{2,}:/")  # One letter would be a Windows drive.


def accumulate(
    frame: "DataFrame",
    template: M,
    *,
    y_true: str,
    y_pred: str | Sequence[str],
    w: str | None = None,
    t: str | None = None,
    by: str | Sequence[str] | None = None,
) -> M:
    """A new accumulator like the empty `template`, that holds the rows of `frame`.

    The other arguments name columns. A `Segmented` needs `by`: a column, or a list of them for
    keys that are tuples. The executors need streamprc too.

    >>> from streamprc import Confusion
    >>> frame = spark.createDataFrame([(1, 1), (1, 0)], ["y", "p"])
    >>> accumulate(frame, Confusion(), y_true="y", y_pred="p").recall()
    0.5
    """
    if not isinstance(frame, _sql.DataFrame):
        raise InputError(
            f"frame is of type {quote(type(frame).__name__)}. Pass a Spark DataFrame; "
            "for columns in memory, use update_many."
        )
    if frame.isStreaming:
        raise InputError("frame is a stream. Use frame.writeStream.foreachBatch(sink(...)).")
    job = Job(template, y_true, y_pred, w, t, by)
    names = job.names(frame.columns)
    # Columns travel by number, since Spark reads a dot or a backtick in a name as syntax.
    numbered = frame.toDF(*(f"c{number}" for number in range(len(frame.columns))))
    chosen = numbered.select([f"c{frame.columns.index(name)}" for name in names])
    count = None
    if (groups := _grouped(chosen, names, job, core_of(template).settings)) is not None:
        chosen, count = groups, "n" * (1 + max(map(len, names)))
        names = [*names, count]
    # Arrow keeps a timestamp's instant; pandas and RDDs would give the local time.
    outcomes = chosen.mapInArrow(partial(_fill, job, names, count), "state binary, error string")
    return job.result(template, map(_state, outcomes.collect()))


def _grouped(rows: "DataFrame", names: list[str], job: Job[M], settings: Settings) -> Any:
    """Each distinct row and its count, if there are few: Python is the slow part of a job.

    Spark's sums of weights are not exact, so weighted rows are left as they are.
    """
    functions, time = _sql.functions, job.columns.get("t")
    if settings.extent.rows or not settings.codec.has_few_cells or "w" in job.columns:
        return None
    by, newest = [_by_bytes(rows, name) for name in rows.columns], []
    if time is not None:
        name = rows.columns[place := names.index(time)]
        kind, step = rows.schema[name].dataType.typeName(), settings.extent.step
        if not step or job.wanted_twice(time):
            return None
        if kind == "timestamp":
            by[place] = functions.unix_micros(name) - functions.pmod(
                functions.unix_micros(name), step
            )
        elif kind in ("integer", "long") and not step % MICROS:
            by[place] = rows[name] - functions.pmod(name, step // MICROS)
        elif kind != "date":
            return None
        by[place], newest = by[place].alias("pane"), [functions.max(name).alias(name)]
    return rows.groupBy(by).agg(functions.count("*").alias("n"), *newest).select(*rows.columns, "n")


def _by_bytes(rows: "DataFrame", name: str) -> Any:
    """Under a collation Spark would group "de" with "DE", which the library tells apart."""
    if getattr(rows.schema[name].dataType, "collation", _BINARY) == _BINARY:
        return rows[name]
    return _sql.functions.collate(rows[name], _BINARY).alias(name)


def _fill(
    job: Job[M], names: list[str], count: str | None, batches: Iterable[Any]
) -> Iterator[Any]:
    """A refusal is returned: raised, it would be retried, and buried in a Java stack trace."""
    state = error = None
    try:
        state = dumps(job.fill((batch.rename_columns(names) for batch in batches), count))
    except InputError as refusal:
        error = str(refusal)
    columns = _arrow.array([state], _arrow.binary()), _arrow.array([error], _arrow.string())
    yield _arrow.record_batch(list(columns), names=["state", "error"])


def _state(outcome: Any) -> Any:
    if outcome.error is not None:
        raise InputError(outcome.error)
    return loads(outcome.state)


def sink(
    path: StrPath,
    template: Mergeable,
    *,
    y_true: str,
    y_pred: str | Sequence[str],
    w: str | None = None,
    t: str | None = None,
    by: str | Sequence[str] | None = None,
    query_id: str | None = None,
) -> Callable[["DataFrame", int], None]:
    """A function for `foreachBatch` that adds each batch to the state in the driver's file `path`.

    The query's id and the batch's are stored with the counts, so a replayed batch counts once.
    Pass `query_id` only where Spark does not tell it, as under Spark Connect, and then change it
    whenever the checkpoint is new. The other arguments are those of `accumulate`.

    >>> from streamprc import Confusion, load
    >>> add = sink("scores.json.gz", Confusion(), y_true="y", y_pred="p", query_id="q")
    >>> batch = spark.createDataFrame([(1, 1), (1, 0)], ["y", "p"])
    >>> add(batch, 0)
    >>> add(batch, 0)
    >>> load("scores.json.gz").n
    2
    """
    job = Job(template, y_true, y_pred, w, t, by)  # Refuses now what the first batch would.
    if query_id is not None and not isinstance(query_id, str):
        raise InputError(f"query_id is {quote(query_id)}. Pass a str.")
    if _URL.match(name := path_text(path, "path")):
        raise InputError(
            f"path is {quote(name)}, but the driver writes it as a plain file. "
            "Pass a local or mounted path, not a URL."
        )
    file, template = os.path.abspath(name), job.named(template)
    _resume(file, template)
    count = partial(accumulate, y_true=y_true, y_pred=y_pred, w=w, t=t, by=by)
    return partial(_add_batch, file, template, count, query_id)


def _add_batch(
    path: str,
    template: Mergeable,
    count: Callable[..., Mergeable],
    query_id: str | None,
    frame: "DataFrame",
    batch_id: int,
) -> None:
    query = query_id or _running_query(frame)
    # Drained, it keeps its now, so the executors know which rows are late.
    empty = _resume(path, template)[0]
    empty.drain()
    # A replay is read too, since a stateful query commits its own state only then.
    batch = count(frame, empty)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with FileLock(path, wait=True):  # Queries may share a file, each in a process of its own.
        remove_unfinished(path)
        total, done = _resume(path, template)
        if batch_id > done.get(query, -1):
            total.merge(batch)
            save_with(total, path, {"spark": done | {query: batch_id}})


def _resume(path: str, template: Mergeable) -> tuple[Mergeable, dict[str, int]]:
    """The stored counts, and the last batch of each query that they include."""
    total = template.copy()
    try:
        stored, extra = load_with(path)
        total.merge(stored)
    except FileNotFoundError:
        return total, {}
    except MergeError as error:
        raise MergeError(f"The template does not fit {path!r}. {error}") from None
    done = {} if extra is None else extra.get("spark") if isinstance(extra, dict) else None
    if not isinstance(done, dict) or not all(type(last) is int for last in done.values()):
        raise StateError(f"{path!r} is kept by something other than this sink. Pass another path.")
    return total, done


def _running_query(frame: "DataFrame") -> str:
    # A session of Spark Connect has no context.
    context = getattr(frame.sparkSession, "sparkContext", None)
    query: str | None = context and context.getLocalProperty("sql.streaming.queryId")
    if not query:
        raise InputError(
            "Spark does not tell which query this batch is from, so a replay could not be known. "
            "Pass query_id= to sink, and change it whenever the checkpoint is new."
        )
    return query

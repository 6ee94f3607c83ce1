"""`LabelJoin`: pairing predictions with labels that come later, or earlier, or twice."""

import json
import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar

from streamprc._accumulators.base import Mergeable, core_of
from streamprc._errors import InputError, WindowError, quote
from streamprc._input.durations import Duration, duration, duration_text
from streamprc._input.times import instant
from streamprc._monitor.join.checker import Checker
from streamprc._monitor.join.database import Database
from streamprc._monitor.join.journal import Journal
from streamprc._monitor.join.matcher import Matcher
from streamprc._monitor.join.packing import unpack
from streamprc._monitor.join.stats import JoinStats
from streamprc._monitor.join.targets import Targets
from streamprc._names import public
from streamprc._windows.extent import Extent
from streamprc._windows.timekeeper import warn_of_rewinding

T = TypeVar("T", bound=Mergeable)


@public
class LabelJoin(Generic[T]):
    """Pairs predictions and labels by id, and counts each in `target` at its prediction's time.

    An id is held until *now* is `wait` past its prediction. Meanwhile a repeat changes nothing,
    and the label of greatest `t` stands. A prediction still unlabelled then expires, and is
    counted with the truth `default` if there is one. Only predictions and `advance` move *now*,
    and a prediction far ahead of all the others does not.
    An id may have a prediction in each segment, and one label serves them all.

    The target's newest rows have only the quick labels. `settled` gets each pair when its wait
    ends, oldest first, so its scores are final. It may have any window.

    Held rows live in SQLite: in the file `path`, from which a new join resumes, or in memory.
    Every method is safe from many threads, and a call that raises changes nothing.

    >>> from streamprc import Confusion
    >>> with LabelJoin(Confusion(pos_label="fraud"), wait="7d") as join:
    ...     join.predict("a", "fraud")
    ...     join.predict("b", "ok")
    ...     join.label("a", "fraud")
    >>> join.target.precision(), join.stats.pending, join.stats.coverage
    (1.0, 1, 0.5)
    """

    def __init__(
        self,
        target: T,
        wait: Duration = "7d",
        default: object = None,
        path: str | os.PathLike[str] | None = None,
        *,
        settled: Mergeable | None = None,
    ) -> None:
        micros = duration(wait, "wait")
        targets = Targets(_checked(target, settled, micros))
        self._target, self._settled = target, settled
        self._lock, self._checker = threading.RLock(), Checker(targets.cores)
        self._slack = self._checker.time.timeline.slack
        _joins.add(self)
        packed = None if default is None else self._checker.y_true(default, "default")
        self._default_example = self._checker.example
        plain = unpack(packed)
        self._settings = {"wait": duration_text(micros), "default": json.loads(json.dumps(plain))}
        database = Database(path)
        self._matcher = Matcher(database, targets, micros, packed)
        # Bound once: the journal keeps each call, and new objects would busy the garbage collector.
        self._predict, self._label = self._matcher.predict, self._matcher.label
        self._journal = Journal(database, self._matcher, targets, self._settings)
        try:
            self._journal.open()
        except BaseException as error:
            database.close()
            if isinstance(error, sqlite3.Error):
                raise database.failure(error) from None
            raise

    @property
    def target(self) -> T:
        """The accumulator that holds the pairs. Read it, but change it only through the join."""
        return self._target

    @property
    def settled(self) -> Any:
        """The accumulator that gets each pair when its wait ends, or None. Only read it."""
        return self._settled

    @property
    def stats(self) -> JoinStats:
        """What has become of the predictions and labels so far, and the `coverage`."""
        with self._lock:
            return self._matcher.present_stats()

    def _begin(self) -> Checker:
        self._journal.require_usable()
        held = self._matcher.example
        self._checker.example = self._default_example if held is None else held
        return self._checker

    def _in_time(self, rows: list[Any]) -> list[Any]:
        """As an accumulator does: move *now* back if a wrong clock has left it ahead."""
        if (lag := self._checker.time.lag(now := self._matcher.now)) is None:
            return rows
        if lag.has_lasted:
            self._journal.run(self._matcher.rewind, (lag.clock,))
            warn_of_rewinding(now, lag.clock)
            return rows
        first = lag.clock - self._slack
        return [(id_, now if t >= first else t, *rest) for id_, t, *rest in rows]

    def predict(
        self, id: int | str, y_pred: object, w: object = 1, *, t: object = None, key: object = None
    ) -> None:
        """Give a prediction, made at time `t`. `key` is its segment, if the target has those."""
        with self._lock:
            row = self._begin().prediction(id, y_pred, w, t, key)
            if row[1] + self._slack < self._matcher.now:
                (row,) = self._in_time([row])
            self._journal.run(self._predict, (*row, self._checker.example))

    def label(self, id: int | str, y_true: object, *, t: object = None) -> None:
        """Give a label, learnt at time `t`. Of two with one `t`, the later to arrive stands."""
        with self._lock:
            row = self._begin().truth(id, y_true, t)
            if row[1] + self._slack < self._matcher.now:
                (row,) = self._in_time([row])
            self._journal.run(self._label, (*row, self._checker.example))

    def predict_many(
        self,
        ids: object,
        y_pred: object,
        w: object = None,
        *,
        t: object = None,
        keys: object = None,
    ) -> None:
        """`predict` for each row of these columns. If any row is refused, none is taken."""
        with self._lock:
            rows = self._in_time(self._begin().predictions(ids, y_pred, w, t, keys))
            self._journal.run(_each, (self._predict, rows, self._checker.example))

    def label_many(self, ids: object, y_true: object, *, t: object = None) -> None:
        """`label` for each row of these columns. If any row is refused, none is taken."""
        with self._lock:
            rows = self._in_time(self._begin().truths(ids, y_true, t))
            self._journal.run(_each, (self._label, rows, self._checker.example))

    def advance(self, t: object) -> None:
        """Move *now* forward to `t` without a prediction, for the join and its target."""
        instant(t)  # Here the clock does not stand in for a missing time.
        with self._lock:
            self._journal.run(self._matcher.advance, (self._begin().when(t),))

    def commit(self) -> None:
        """Make all that has been given safe on disk. A busy join does so about once a second."""
        with self._lock:
            self._journal.require_usable()
            self._journal.commit()

    def close(self) -> None:
        """Commit, and let go of the file. `target` and `stats` can still be read."""
        with self._lock:
            self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(
            "A LabelJoin cannot be copied or pickled. Give it a path, or send its target."
        )

    def __repr__(self) -> str:
        stats = self.stats
        return (
            f"<LabelJoin({self._target!r}, wait={self._settings['wait']!r}), "
            f"{stats.matched:,} matched, {stats.pending:,} pending>"
        )


@contextmanager
def paused(join: LabelJoin[Any]) -> Iterator[str]:
    """No other thread changes the join meanwhile. Gives its wait."""
    with join._lock:
        yield str(join._settings["wait"])


def held_predictions(join: LabelJoin[Any]) -> dict[tuple[Any, Any], int]:
    """Those of the last `wait`, by key and prediction. None are held once the join is closed."""
    with join._lock:
        held = join._matcher.predictions() if join._journal.is_open_here else {}
    return {(unpack(key), unpack(y_pred)): n for (key, y_pred), n in held.items()}


def _unlock_in_child() -> None:
    """A child may only read a join, or be refused, and must not hang on a thread that it lacks."""
    for join in _joins:
        join._lock = threading.RLock()


_joins: weakref.WeakSet[LabelJoin[Any]] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)


def _each(change: Callable[..., None], rows: list[Any], example: object) -> None:
    for row in rows:
        change(*row, example)


def _checked(target: Any, settled: Any, wait: int) -> list[Mergeable]:
    targets = {"target": target} | ({} if settled is None else {"settled": settled})
    for name, m in targets.items():
        if not isinstance(m, Mergeable):
            raise InputError(
                f"{name} is {quote(m)}. Pass an accumulator, such as Confusion('30d')."
            )
        core_of(m).require_writable()
    settings = core_of(target).settings
    if settled is None or settings.extent.rows or settings.extent.by_row:
        _require_reach(settings.extent, wait)
    if settled is target:
        raise InputError("settled is the target itself. Pass another accumulator.")
    if settled is not None and not settings.codec.takes_rows_of(core_of(settled).settings.codec):
        raise InputError(
            f"settled is {quote(settled)}, but it gets the same rows as the target, "
            f"{quote(target)}. Pass one of the same class."
        )
    return list(targets.values())


def _require_reach(extent: Extent, wait: int) -> None:
    """The newest pane may have only just begun, so it does not count towards the reach."""
    if extent.rows or extent.by_row:
        held = f"window={extent.rows}" if extent.rows else "a history of rows"
        raise WindowError(
            f"The target has {held}, so it would count only the quickest labels. "
            f"Use no window, or a time window longer than wait={duration_text(wait)!r}."
        )
    if extent.duration and extent.duration - extent.step < wait:
        enough = duration_text((-(-wait // extent.step) + 1) * extent.step)
        raise WindowError(
            f"The target's window={duration_text(extent.duration)!r} does not always reach back "
            f"wait={duration_text(wait)!r}, so it would count only the quick labels. Use "
            f"window={enough!r} or more, or pass settled= for the rows whose wait is over."
        )

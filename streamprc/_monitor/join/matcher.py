"""The rules of the join: what a prediction, a label and the passing of time each change."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any, NamedTuple

from streamprc._input.labels import Label
from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._monitor.join.books import ADVANCE, CORRECT, COUNT, REWIND, SETTLED, TARGET, Books
from streamprc._monitor.join.database import Database
from streamprc._monitor.join.packing import Packed
from streamprc._monitor.join.progress import Progress
from streamprc._monitor.join.stats import JoinStats

_Held = tuple[int, int, Packed, Packed, Packed, Packed, Any, Packed]  # the columns after the id
_SELECT = "SELECT nth, t, y_pred, w, key, y_true, label_t, extra FROM held WHERE id = ?"
_GROUPED = "SELECT key, y_pred, count(*) FROM held WHERE w IS NOT NULL GROUP BY 1, 2"
_INSERT = "INSERT OR IGNORE INTO held VALUES (?,0,?,?,?,?,NULL,NULL,?)"
_REPLACE = "REPLACE INTO held VALUES (?,?,?,?,?,?,?,?,?)"
_LABEL = "UPDATE held SET y_true = ?, label_t = ? WHERE id = ? AND nth = ?"


class Events(NamedTuple):
    """For an owner that counts more. A row is t, y_pred, w, key, extra, and then as noted."""

    predicted: list[Any]
    labelled: list[Any]  # the truth, and the one that it replaces or None
    settled: list[Any]  # its label, or None if it got none


class Matcher:
    """It takes halves that have been checked. The same calls always give the same state."""

    def __init__(self, database: Database, books: Books, wait: int, default: Packed) -> None:
        self._execute, self._books, self._wait, self._default = (
            database.execute,
            books,
            wait,
            default,
        )
        target = books.cores[TARGET]
        self._line = target.time.timeline
        self._segmented = any(core.settings.segmented for core in books.cores)
        self._takes_unlabelled = [core.settings.codec.takes_unlabelled for core in books.cores]
        self._settles = len(books.cores) > SETTLED
        self._steps = [core.settings.extent.step for core in books.cores]
        self.now = NEVER
        self._progress = Progress(wait, {})
        self._oldest = FOREVER  # no held row is older
        self._keep_stats(JoinStats())
        self.example: Label | None = None  # of the labels held
        self.events: Events | None = None
        self._predictions: Counter[tuple[Packed, Packed]] | None = None  # kept once asked for
        self.is_strict = False  # whether a label counts only if its time is within the wait

    def _keep_stats(self, stats: JoinStats) -> None:
        """The target reads them to tell if it is provisional. It must not keep the file open."""
        self.stats, wait = stats, self._wait
        self._books.cores[TARGET].open_wait = lambda: wait if stats.pending else 0

    def facts(self) -> dict[str, Any]:
        return self._progress.facts() | {"example": self.example, "stats": asdict(self.stats)}

    def present_stats(self) -> JoinStats:
        return replace(self.stats, ahead=self._progress.ahead)

    def restore(self, facts: dict[str, Any]) -> None:
        self.now, self.example = facts["now"], facts["example"]
        self._keep_stats(JoinStats(**facts["stats"]))
        self._predictions = None
        self._progress = Progress(self._wait, facts)
        self._set_oldest(*self._execute("SELECT min(t) FROM held").fetchone())

    def waiting(self) -> Iterator[list[Any]]:
        rows = self._execute("SELECT t, y_pred, w, key, extra FROM held WHERE y_true IS NULL")
        return iter(lambda: rows.fetchmany(50_000), [])

    def predictions(self) -> dict[tuple[Packed, Packed], int]:
        """How many of those held there are of each key and prediction."""
        if self._predictions is None:
            self._predictions = Counter({(key, y): n for key, y, n in self._execute(_GROUPED)})
        return dict(self._predictions)

    def predict(
        self,
        id_: Packed,
        when: int,
        y_pred: Packed,
        w: Packed,
        key: Packed,
        extra: Packed,
        example: Label | None,
    ) -> None:
        self._progress.see(when)
        if when > self.now:
            is_near = when - self.now <= self._progress.usual_gap
            self.advance(when if is_near else self._progress.believed)
        elif when <= self.now - self._wait:
            # Its id may have been counted and forgotten, so counting it could double it.
            if _is_repeat(self._held(id_), key):
                self._count_repeat()
            else:
                self.stats.expired += 1
                self.stats.too_old += 1
            return
        # Without segments, nth is always 0.
        held = self._held(id_) if self._segmented or self.is_strict else None
        if not held and not self._execute(_INSERT, (id_, when, y_pred, w, key, extra)).rowcount:
            held = self._held(id_)
        if held and _is_repeat(held, key):
            self._count_repeat()
            return
        self.stats.pending += 1
        if self._predictions is not None:
            self._predictions[key, y_pred] += 1
        if self._takes_unlabelled[TARGET]:
            self._enter(COUNT, when, None, y_pred, w, key, None)
        if self.events:
            self.events.predicted.append((when, y_pred, w, key, extra))
        if held:
            self._claim(id_, (when, y_pred, w, key, extra), held)
        if when < self._oldest:
            self._oldest = when
        self.example = example

    def _count_repeat(self) -> None:
        self.stats.duplicates += 1
        self.stats.repeated += 1

    def _held(self, id_: Packed) -> list[_Held]:
        """Labels alone; or the id's predictions, each with its label if that has come."""
        return self._execute(_SELECT, (id_,)).fetchall()

    def _claim(self, id_: Packed, row: Any, held: list[_Held]) -> None:
        """Hold a prediction whose id is held already, with the label that stands."""
        nth, deadline = held[-1][0] + 1, row[0] + self._wait if self.is_strict else FOREVER
        labels = [(x[6], x[0], x[5]) for x in held if x[5] is not None and x[6] < deadline]
        if held[0][3] is None:
            if held[-1][0]:  # The first row is replaced below.
                self._execute("DELETE FROM held WHERE id = ?", (id_,))
            self.stats.unclaimed -= len(held)
            self.stats.orphaned += len(held) - len(labels)
            for (*_, before), (*_, after) in pairwise(sorted(labels)):
                self.stats.duplicates += before == after
                self.stats.corrected += before != after
            nth = 0
        label_t, _, y_true = max(labels, default=(None, None, None))
        if y_true is None or not self._count(row, y_true, None):
            y_true = label_t = None
        self._execute(_REPLACE, (id_, nth, *row[:4], y_true, label_t, row[4]))

    def label(self, id_: Packed, when: int, y_true: Packed, example: Label | None) -> None:
        held = self._held(id_)
        if not held and when <= self.now - self._wait:
            self.stats.orphaned += 1
        elif held and held[0][3] is not None:
            self._label_predictions(id_, when, y_true, held)
            self.example = example
        else:
            self._hold_label(id_, when, y_true, held)
            self.example = example

    def _hold_label(self, id_: Packed, when: int, y_true: Packed, held: list[_Held]) -> None:
        nth = 0
        if held and self.is_strict:  # Which of them stands will depend on the prediction's time.
            nth = held[-1][0] + 1
        elif held:
            *_, old, old_t, _ = held[0]
            repeats = when < old_t or y_true == old
            self.stats.duplicates += repeats
            self.stats.corrected += not repeats
            if repeats and when <= old_t:
                return
        self.stats.unclaimed += bool(nth or not held)
        self._execute(_REPLACE, (id_, nth, when, None, None, None, y_true, when, None))
        self._oldest = min(self._oldest, when)

    def _label_predictions(self, id_: Packed, when: int, y_true: Packed, held: list[_Held]) -> None:
        repeats = corrects = too_late = False
        for nth, t, y_pred, w, key, old, old_t, extra in held:
            if self.is_strict and when >= t + self._wait:
                too_late = True
                continue
            if old is not None and (when < old_t or y_true == old):
                repeats = True
                if when <= old_t:
                    continue
            elif not self._count((t, y_pred, w, key, extra), y_true, old):
                continue
            else:
                corrects |= old is not None
            self._execute(_LABEL, (y_true, when, id_, nth))
        if repeats or corrects or too_late:
            self.stats.corrected += corrects
            self.stats.duplicates += repeats and not corrects
            self.stats.orphaned += too_late

    def _count(self, row: Any, y_true: Packed, old: Packed) -> bool:
        """Give a prediction its label, in place of `old`. False if the target cannot take it."""
        when, y_pred, w, key, _ = row
        what = COUNT if old is None and not self._takes_unlabelled[TARGET] else CORRECT
        if not self._enter(what, when, y_true, y_pred, w, key, old):
            return False
        if old is None:
            self.stats.pending -= 1
            self.stats.matched += 1
        if self.events:
            self.events.labelled.append((*row, y_true, old))
        return True

    def _enter(self, what: int, when: int, *row: Packed) -> bool:
        line = self._line
        if line.reach and when // line.step < line.floor:
            return True  # A target shorter than the wait has moved on, and the row is not late.
        if self._books.enter((what, TARGET, when, *row)):  # type: ignore[arg-type]
            return True
        self.stats.refused += 1
        return False

    def advance(self, when: int) -> None:
        if when <= self.now:
            return
        # Defaults are counted before the target moves on, or they might be late for it.
        if when - self._wait >= self._oldest:
            self._expire(when - self._wait)
        if (step := self._steps[TARGET]) and when // step != self.now // step:
            self._books.move(ADVANCE, TARGET, when)
        step = self._settles and self._steps[SETTLED]
        if step and (when - self._wait) // step != (self.now - self._wait) // step:
            self._books.move(ADVANCE, SETTLED, when - self._wait)
        self.now = self._progress.now = when

    def _expire(self, cutoff: int) -> None:
        stats, default, oldest = self.stats, self._default, None
        for t, y_pred, w, key, extra, y_true in self._execute(
            "SELECT t, y_pred, w, key, extra, y_true FROM held ORDER BY t"
        ):
            if t > cutoff:
                oldest = t
                break
            if w is None:
                stats.unclaimed -= 1
                stats.orphaned += 1
                continue
            if self.events:
                self.events.settled.append((t, y_pred, w, key, extra, y_true))
            if self._predictions is not None:
                self._predictions[key, y_pred] -= 1
                if not self._predictions[key, y_pred]:
                    del self._predictions[key, y_pred]
            if y_true is None:
                stats.pending -= 1
                stats.expired += 1
                if (y_true := default) is not None:
                    what = CORRECT if self._takes_unlabelled[TARGET] else COUNT
                    self._enter(what, t, y_true, y_pred, w, key, None)
            if self._settles and (y_true is not None or self._takes_unlabelled[SETTLED]):
                stats.refused += not self._books.enter(
                    (COUNT, SETTLED, t, y_true, y_pred, w, key, None)
                )
        self._execute("DELETE FROM held WHERE t <= ?", (cutoff,))
        self._set_oldest(oldest)

    def _set_oldest(self, oldest: int | None) -> None:
        self._oldest = FOREVER if oldest is None else oldest
        if oldest is None:
            self.example = None

    def rewind(self, when: int) -> None:
        """Move *now* back. What would lie ahead of it moves as the target's panes do."""
        step = self._steps[TARGET] or 1
        moves = {"now": when, "by": (self.now // step - when // step) * step}
        moves["edge"] = (when // step + 1) * step
        for column in "t", "label_t":
            self._execute(
                f"UPDATE held SET {column} = min({column} - ({column} >= :edge) * :by, :now) "
                f"WHERE {column} > :now",
                moves,
            )
        self._books.move(REWIND, TARGET, when)
        if self._settles:
            self._books.move(REWIND, SETTLED, when - self._wait)
        self.now = when
        self._progress.rewind(when)
        self._set_oldest(*self._execute("SELECT min(t) FROM held").fetchone())


def _is_repeat(held: list[_Held], key: Packed) -> bool:
    return any(row[3] is not None and row[4] == key for row in held)

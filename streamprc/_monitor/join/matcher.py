"""What a prediction, a label and the passing of time each change in a `LabelJoin`.

This works a row at a time. The commands work on columns, by `_pipeline/joins/rules.py`, and
`test_join_laws.py` holds the two together.
"""

from collections import Counter
from dataclasses import asdict, replace
from typing import Any

from streamprc._input.labels import Label
from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._monitor.join.database import Database
from streamprc._monitor.join.packing import Packed
from streamprc._monitor.join.progress import Progress
from streamprc._monitor.join.stats import JoinStats
from streamprc._monitor.join.targets import (
    ADVANCE,
    CORRECT,
    COUNT,
    REWIND,
    SETTLED,
    TARGET,
    Targets,
)

_Held = tuple[int, int, Packed, Packed, Packed, Packed, Any]  # the columns after the id
_Row = tuple[int, Packed, Packed, Packed]  # a prediction's t, y_pred, w and key
_SELECT = "SELECT nth, t, y_pred, w, key, y_true, label_t FROM held WHERE id = ?"
_GROUPED = "SELECT key, y_pred, count(*) FROM held WHERE w IS NOT NULL GROUP BY 1, 2"
_INSERT = "INSERT OR IGNORE INTO held VALUES (?,0,?,?,?,?,NULL,NULL,NULL)"
_REPLACE = "REPLACE INTO held VALUES (?,?,?,?,?,?,?,?,NULL)"
_LABEL = "UPDATE held SET y_true = ?, label_t = ? WHERE id = ? AND nth = ?"


class Matcher:
    """It takes rows that have been checked. The same calls always give the same state."""

    def __init__(self, database: Database, targets: Targets, wait: int, default: Packed) -> None:
        self._execute, self._targets, self._wait, self._default = (
            database.execute,
            targets,
            wait,
            default,
        )
        target = targets.cores[TARGET]
        self._line = target.time.timeline
        self._segmented = any(core.settings.segmented for core in targets.cores)
        self._takes_unlabelled = [core.settings.codec.takes_unlabelled for core in targets.cores]
        self._settles = len(targets.cores) > SETTLED
        self._steps = [core.settings.extent.step for core in targets.cores]
        self.now = NEVER
        self._progress = Progress(wait, {})
        self._oldest = FOREVER  # no held row is older
        self._keep_stats(JoinStats())
        self.example: Label | None = None  # of the labels held
        self._predictions: Counter[tuple[Packed, Packed]] | None = None  # kept once asked for

    def _keep_stats(self, stats: JoinStats) -> None:
        """The target reads them to tell if it is provisional. It must not keep the file open."""
        self.stats, wait = stats, self._wait
        self._targets.cores[TARGET].open_wait = lambda: wait if stats.pending else 0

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
        held = self._held(id_) if self._segmented else None
        if not held and not self._execute(_INSERT, (id_, when, y_pred, w, key)).rowcount:
            held = self._held(id_)
        if held and _is_repeat(held, key):
            self._count_repeat()
            return
        self.stats.pending += 1
        if self._predictions is not None:
            self._predictions[key, y_pred] += 1
        if self._takes_unlabelled[TARGET]:
            self._enter(COUNT, when, None, y_pred, w, key, None)
        if held:
            self._claim(id_, (when, y_pred, w, key), held)
        if when < self._oldest:
            self._oldest = when
        self.example = example

    def _count_repeat(self) -> None:
        self.stats.duplicates += 1
        self.stats.repeated += 1

    def _held(self, id_: Packed) -> list[_Held]:
        """Labels alone; or the id's predictions, each with its label if that has come."""
        return self._execute(_SELECT, (id_,)).fetchall()

    def _claim(self, id_: Packed, row: _Row, held: list[_Held]) -> None:
        """Hold a prediction whose id is held already, with the label that stands."""
        nth = held[-1][0] + 1
        if held[0][3] is None:
            self.stats.unclaimed -= 1
            nth = 0
        labels = [(label_t, t, y_true) for _, t, *_, y_true, label_t in held if y_true is not None]
        label_t, _, y_true = max(labels, default=(None, None, None))
        if y_true is None or not self._count(row, y_true, None):
            y_true = label_t = None
        self._execute(_REPLACE, (id_, nth, *row, y_true, label_t))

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
        if held:
            *_, old, old_t = held[0]
            repeats = when < old_t or y_true == old
            self.stats.duplicates += repeats
            self.stats.corrected += not repeats
            if repeats and when <= old_t:
                return
        self.stats.unclaimed += not held
        self._execute(_REPLACE, (id_, 0, when, None, None, None, y_true, when))
        self._oldest = min(self._oldest, when)

    def _label_predictions(self, id_: Packed, when: int, y_true: Packed, held: list[_Held]) -> None:
        repeats = corrects = False
        for nth, t, y_pred, w, key, old, old_t in held:
            if old is not None and (when < old_t or y_true == old):
                repeats = True
                if when <= old_t:
                    continue
            elif not self._count((t, y_pred, w, key), y_true, old):
                continue
            else:
                corrects |= old is not None
            self._execute(_LABEL, (y_true, when, id_, nth))
        if corrects:
            self.stats.corrected += 1
        elif repeats:
            self.stats.duplicates += 1

    def _count(self, row: _Row, y_true: Packed, old: Packed) -> bool:
        """Give a prediction its label, in place of `old`. False if the target cannot take it."""
        when, y_pred, w, key = row
        what = COUNT if old is None and not self._takes_unlabelled[TARGET] else CORRECT
        if not self._enter(what, when, y_true, y_pred, w, key, old):
            return False
        if old is None:
            self.stats.pending -= 1
            self.stats.matched += 1
        return True

    def _enter(self, what: int, when: int, *row: Packed) -> bool:
        line = self._line
        if line.reach and when // line.step < line.floor:
            return True  # A target shorter than the wait has moved on, and the row is not late.
        if self._targets.enter((what, TARGET, when, *row)):  # type: ignore[arg-type]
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
            self._targets.move(ADVANCE, TARGET, when)
        step = self._settles and self._steps[SETTLED]
        if step and (when - self._wait) // step != (self.now - self._wait) // step:
            self._targets.move(ADVANCE, SETTLED, when - self._wait)
        self.now = self._progress.now = when

    def _expire(self, cutoff: int) -> None:
        stats, default, oldest = self.stats, self._default, None
        for t, y_pred, w, key, y_true in self._execute(
            "SELECT t, y_pred, w, key, y_true FROM held ORDER BY t"
        ):
            if t > cutoff:
                oldest = t
                break
            if w is None:
                stats.unclaimed -= 1
                stats.orphaned += 1
                continue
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
                stats.refused += not self._targets.enter(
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
        self._targets.move(REWIND, TARGET, when)
        if self._settles:
            self._targets.move(REWIND, SETTLED, when - self._wait)
        self.now = when
        self._progress.rewind(when)
        self._set_oldest(*self._execute("SELECT min(t) FROM held").fetchone())


def _is_repeat(held: list[_Held], key: Packed) -> bool:
    return any(row[3] is not None and row[4] == key for row in held)

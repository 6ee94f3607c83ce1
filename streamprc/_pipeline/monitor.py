"""`watch`: the runner on sources that never end. It passes over a bad line, and saves as it goes.

A round starts with a scan of the sources, and its turns count what that scan saw.
"""

import time
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

from streamprc._errors import StateError
from streamprc._input.times import MICROS
from streamprc._logs.layout import Layout
from streamprc._logs.limits import AHEAD_SECONDS
from streamprc._logs.values.columns import Values
from streamprc._logs.values.memory import Memory
from streamprc._messages import say
from streamprc._pace import Pace
from streamprc._pipeline.clock import TOLERATED_SECONDS, Clock
from streamprc._pipeline.feed import RECENT_SECONDS, Feed
from streamprc._pipeline.late_rows import LateRows
from streamprc._pipeline.reporting import read_comparisons
from streamprc._pipeline.resuming import StateFile
from streamprc._pipeline.runner import Runner, notes_on_reading
from streamprc._pipeline.scoreboard import Scoreboard
from streamprc._pipeline.spared import receipt_of, spared_by
from streamprc._pipeline.strays import Strays
from streamprc._sources.opening import open_source
from streamprc._sources.source import Batch
from streamprc._spec import Spec
from streamprc._summary.health import Health
from streamprc._summary.live import Version
from streamprc._summary.outbox import Outbox
from streamprc._summary.summary import Summary
from streamprc._summary.wording import span_text
from streamprc._windows.extent import Extent

BLOCK_BYTES = 1 << 20
SAVE_SECONDS = 1.0
SCAN_SECONDS = 0.5  # while there is a backlog
STALLED_SECONDS = 120
BACKLOG_ROWS = 50_000
_TRICKLE_ROWS = 2_000  # A round of fewer costs about as much as a round of one.
_SILENCES_IN_A_WAIT = 4


class Monitor:
    """One thread gives it turns, and any may ask for its `health` and its `summary`."""

    def __init__(self, spec: Spec, state: str | None) -> None:
        self._file = StateFile(state, spec)
        self.spec = spec = self._file.spec
        self.version, self.clock = Version(0, 0), Clock()
        self._now = self.clock.read() or 0  # when the round began
        note = self._file.note or {"memory": {}, "feeds": {}}
        self._memory = Memory(**deepcopy(note["memory"]))
        self._miscounts_told = len(self._memory.miscounts)
        self.outbox = Outbox(note.get("outbox", {}), state and receipt_of(state))
        self._comparisons = read_comparisons(spec)
        self._feeds = {"log": self._open_feed("log", spec.layout, note["feeds"])}
        if spec.labels:
            self._feeds["labels"] = self._open_feed("labels", spec.labels_layout, note["feeds"])
        scoreboard = Scoreboard(spec, self._memory, self._feeds["log"].refuse, endless=True)
        sources = {name: feed.source for name, feed in self._feeds.items()}
        self._runner = Runner(spec, sources, self._file.open(scoreboard), scoreboard, self._take)
        if self._file.note:  # An older release kept no record of them.
            so_far = {"rows": scoreboard.totals.rows, "newest": scoreboard.now}
            self._runner.strays = Strays(spec, note.get("strays", so_far))

        self._saving, self._scanning = Pace(SAVE_SECONDS), Pace(SCAN_SECONDS)
        self._saved: dict[str, Any] | None = None
        self._saved_outbox, self._save_problem = self.outbox.record(), ""
        self._late = LateRows(spec, scoreboard, self._feeds["log"].progress)
        self._rows_when_idle: int | None = None
        self._health, self._notes = Health({}), list[str]()
        self._start_round(self._now)
        self._review()
        self._publish()

    def _open_feed(self, name: str, layout: Layout, saved: dict[str, Any]) -> Feed:
        spec, record = self.spec, saved.get(name, {})
        # A row from the future would empty the window.
        values = Values(layout, self._memory, lambda: self._now / MICROS + AHEAD_SECONDS)
        source = open_source(
            spec.logs if name == "log" else spec.labels,
            values,
            follow=True,
            position=record.get("position"),
            spared=spared_by(spec, name, self._file.path),
            block_bytes=BLOCK_BYTES,
            lead=_harmless_lead(spec) if name == "log" else 0,
        )
        return Feed(name, source, values, record)

    @property
    def ended(self) -> bool:
        return self._feeds["log"].source.ended

    @property
    def reads_a_pipe(self) -> bool:
        return not all(feed.source.can_reread for feed in self._feeds.values())

    @property
    def missing(self) -> list[str]:
        """The addresses that have never named anything."""
        return [address for feed in self._feeds.values() for address in feed.status.missing]

    def turn(self, *, may_rest: bool = False) -> bool:
        """Count what has come, up to a batch. False if nothing had.

        If it `may_rest`, it is also False at the end of a round that brought only a trickle.
        """
        busy = False
        if (now := self.clock.read()) is not None:
            goes_on = self._round_goes_on(now)
            busy = goes_on and self._step()
            is_trickle = self._rows_read() - self._rows_before_round < _TRICKLE_ROWS
            if not (busy or (goes_on and is_trickle and may_rest)):
                self._start_round(now)
                busy = self._step()
        for miscount in self._memory.miscounts[self._miscounts_told :]:
            say(f"{miscount} To count those rows again, start with a new --state.")
            self._miscounts_told += 1
        self._publish()
        if self._saving.due or self.outbox.awaits_save:
            self._try_to_save()
        return busy

    def _round_goes_on(self, now: int) -> bool:
        if self._is_round_over:
            return False
        tolerance = TOLERATED_SECONDS * MICROS
        if self.spec.labels:  # Were it cut short, a flood of labels could starve the predictions.
            return now > self._now - tolerance
        # A long backlog in one log must not keep new rows in another waiting.
        return not self._scanning.due and abs(now - self._now) < tolerance

    def _start_round(self, now: int) -> None:
        self._now, self._is_round_over = now, False
        self.round_began, self._rows_before_round = time.monotonic(), self._rows_read()
        ahead = AHEAD_SECONDS if self.spec.time else TOLERATED_SECONDS
        if (excess := self._runner.now - now) > ahead * MICROS:
            self._runner.rewind(now)
            self._saved = None
            self.clock.report(
                f"The counts had run {span_text(excess / MICROS)} ahead of the clock, and are "
                "moved back to it. Rows that expired meanwhile are lost."
            )
        with self._scanning.turn():
            self._runner.scan()

    def _step(self) -> bool:
        self._is_round_over = not self._runner.step(self._now)
        self._review()
        if not self._is_round_over:
            return True
        if not self._lacks_labels:
            self._finish_round()
            if not self.spec.time:
                self.version = self.version._replace(clock=self._runner.follow_clock(self._now))
        self._late.finish_round()
        if self._rows_when_idle is None:  # The end of the backlog is saved at once.
            self._saving = Pace(SAVE_SECONDS)
        self._rows_when_idle = self._rows_read()
        return False

    def _review(self) -> None:
        for feed in self._feeds.values():
            feed.review()

    def _finish_round(self) -> None:
        """Rows may settle here, after the last of them was read. That is news too."""
        before = replace(self._runner.scoreboard.totals)
        self._runner.finish(self._now)
        if self._runner.scoreboard.totals != before:
            self.version = self.version._replace(reads=self.version.reads + 1)

    @property
    def _lacks_labels(self) -> bool:
        """Labels that cannot be read may have come in time, so meanwhile no wait may end."""
        labels = self._feeds.get("labels")
        return bool(labels and (labels.status.problems or labels.status.missing))

    def _take(self, name: str, batch: Batch) -> None:
        self._feeds[name].take(batch, has_caught_up=self._health.is_ready)
        if name == "log":
            self._late.see(batch.rows)

    def _rows_read(self) -> int:
        return sum(x.progress.rows + x.progress.unlabelled_rows for x in self._feeds.values())

    def _publish(self) -> None:
        """Other threads see progress only once its rows are counted."""
        feeds = self._feeds.values()
        is_ready = self._rows_when_idle is not None
        is_ready &= self._rows_read() - (self._rows_when_idle or 0) <= BACKLOG_ROWS
        problems = [x for feed in feeds for x in feed.problems]
        problems += filter(None, [self._save_problem])
        lasting = [*(f"{path} does not exist." for path in self.missing), *self._memory.miscounts]
        lasting += ["No row settles until the labels can be read."] * self._lacks_labels
        # A log that was over before the monitor began may be a replay, which is no failure.
        silence = list(filter(None, [self._feeds["log"].silence()])) if is_ready else []
        has_stopped = self._feeds["log"].pauses.was_live
        health = Health(
            {name: replace(feed.progress) for name, feed in self._feeds.items()},
            problems + silence if has_stopped else problems,
            [*lasting, *([] if has_stopped else silence), *self._recent_troubles(is_ready)],
            [line for feed in feeds for line in feed.bad_lines],
            self.clock.jumps,
            is_ready,
            self.spec.tz,
        )
        notes = [*problems, *lasting, *filter(None, [self.clock.last_jump])]
        notes += [
            x for feed in feeds for x in (*feed.losses(only_recent=False), *feed.status.notes)
        ]
        notes += [*notes_on_reading(self._memory, health.progress), *self._runner.strays.notes]
        has_changed = (health.progress, health.state) != (self._health.progress, self._health.state)
        if has_changed or len(notes) != len(self._notes):
            self.version = self.version._replace(reads=self.version.reads + 1)
        elif notes != self._notes:
            self.version = self.version._replace(notes=self.version.notes + 1)
        self._health, self._notes, self._last_turn = health, notes, time.monotonic()

    def _recent_troubles(self, is_ready: bool) -> list[str]:
        found = [x for feed in self._feeds.values() for x in feed.losses(only_recent=True)]
        past = time.monotonic() - RECENT_SECONDS
        if self.clock.last_jump and self.clock.jumped_at > past:
            found.append(self.clock.last_jump)
        if late := self._late.warning:
            found.append(late)
        if silence := self._label_silence():
            found.append(f"Rows have come for {silence} without a label. Is their feed dead?")
        if self.outbox.problem:
            found.append(self.outbox.problem)
        if not is_ready:
            found.append("A backlog is being read, so the scores are behind.")
        return found

    def _label_silence(self) -> str | None:
        """It shows a dead feed long before the rows that lack its labels have settled."""
        if "labels" not in self._feeds:
            return None
        log, labels = self._feeds["log"].progress, self._feeds["labels"].progress
        silence = (log.read_at or 0) - (labels.read_at or labels.began)
        if self.spec.label_time and log.newest and labels.newest_label:
            silence = max(silence, log.newest - labels.newest_label)
        is_long = silence * _SILENCES_IN_A_WAIT >= self.spec.wait_micros
        return span_text(silence / MICROS) if is_long else None

    @property
    def health(self) -> Health:
        health, stalled = self._health, time.monotonic() - self._last_turn
        if stalled < STALLED_SECONDS:
            return health
        problem = f"The logs have not been looked at for {span_text(stalled)}. Does a disk hang?"
        return replace(health, problems=[*health.problems, problem])

    def summary(self) -> Summary:
        log, notes = self._feeds["log"], self._notes
        has_stopped = log.pauses.was_live and self._health.is_ready and log.silence()
        snapshot = replace(
            self._runner.snapshot(),
            notes=notes,
            reference=self._comparisons.reference,
            baseline=self._comparisons.baseline,
            silent_since=log.progress.newest if has_stopped else None,
        )
        return Summary(snapshot)

    def _try_to_save(self) -> None:
        """The state on disk stays sound, so a full disk need not stop the counting."""
        problem, changes = "", self.outbox.changes
        try:
            with self._saving.turn():
                self.save(in_full=False)
        except (OSError, StateError) as error:
            problem = f"The state cannot be saved: {error}"
        self.outbox.saved_changes = changes  # Nor does it hold up the webhook.
        if problem != self._save_problem:
            if problem:
                say(problem)
            self._save_problem = problem
            self._publish()

    def save(self, *, in_full: bool = True) -> None:
        """Call it only between turns, and never after an error: a batch may be half counted.

        Unless it is `in_full`, a review that found nothing is no reason to write all the counts.
        """
        if self._file.path is None:
            return
        feeds = {name: feed.record() for name, feed in self._feeds.items()}
        strays = self._runner.strays.record()
        reading = {"feeds": feeds, "memory": asdict(self._memory), "strays": strays}
        progress = reading | {"join": self._runner.join.stats, "messages": self.outbox.changes}
        progress["settled"] = self._runner.scoreboard.totals.settled
        outbox = self.outbox.record()
        if progress != self._saved or (in_full and outbox != self._saved_outbox):
            self._file.save(self._runner, reading | {"outbox": outbox})
            self._saved, self._saved_outbox = progress, outbox

    def close(self) -> None:
        try:
            self._runner.close()
        finally:
            for feed in self._feeds.values():
                feed.sum_up()
            self._late.complaints.sum_up()
            self._file.close()


def _harmless_lead(spec: Spec) -> int:
    """How far the times of one log may run ahead of another's before rows come too old."""
    if not spec.time:
        return 0
    window = Extent.parse(spec.window, spec.step)
    return (spec.wait_micros or window.duration - window.step) // 2

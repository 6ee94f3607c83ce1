"""Which incidents a webhook has been told of, and the messages that it has yet to take."""

import os
import threading
import time
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from streamprc._summary.incidents.incident import Reported, order_of
from streamprc._summary.summary import Summary

MOST_UNSENT = 1_000  # Past this, the oldest are dropped.
_LONG_OVER = 3_600  # seconds
# An incident that showed in a step still being filled may go, and come again.
_GRACE_SECONDS = 5

Message = dict[str, Any]


class Outbox:
    """It is saved with the counts: `saved` is an earlier `record()`. Any thread may use it.

    A save takes time, so the key of each message goes to the file `receipt` as it is delivered.
    """

    def __init__(self, saved: dict[str, Any], receipt: str | None = None) -> None:
        self._lock = threading.Lock()
        self._open: dict[str, Message] = saved.get("open", {})  # as they were told, by subject
        self._unsent: list[Message] = saved.get("unsent", [])
        self._reviewed_at: float | None = saved.get("reviewed_at")
        self._gone_since: dict[str, float] = {}
        self._receipt = receipt and Path(receipt)
        self.changes = self.saved_changes = self._last_queued = 0
        self.problem: str | None = None  # why the last delivery failed
        if self._receipt and self._unsent:
            with suppress(OSError, ValueError):
                keys = [message["key"] for message in self._unsent]
                del self._unsent[: keys.index(self._receipt.read_text()) + 1]

    def record(self) -> dict[str, Any]:
        with self._lock:
            lists = deepcopy({"open": self._open, "unsent": self._unsent})
            return lists | {"reviewed_at": self._reviewed_at}

    @property
    def awaits_time(self) -> bool:
        """Whether a review may have more to say though the summary has not changed."""
        return bool(self._gone_since)

    @property
    def awaits_save(self) -> bool:
        """A message that was sent before it was saved would be queued anew after a kill."""
        return self._last_queued > self.saved_changes

    def first(self) -> Message | None:
        with self._lock:
            return self._unsent[0] if self._unsent else None

    def delivered(self, message: Message) -> None:
        if self._receipt:
            with suppress(OSError):  # The next save tells it too.
                self._receipt.write_text(message["key"])
        with self._lock:
            self._unsent = [other for other in self._unsent if other is not message]
            self.changes += 1

    def review(self, summary: Summary) -> None:
        """Queue a message for each incident that has opened or closed since the last review."""
        incidents = summary.incidents
        present = {x.subject: x for x in incidents if x.is_open}
        still_under = summary.subjects_under_floors() if self._open else set()
        with self._lock:
            self._gone_since = {k: x for k, x in self._gone_since.items() if k not in present}
            for subject in self._open.keys() - present.keys() - still_under:
                self._close(subject, incidents, present)
            for incident in incidents:
                if incident.is_open and incident.subject not in self._open:
                    self._open[incident.subject] = incident.to_dict()
                    self._queue("opened", self._open[incident.subject])
                elif self._came_and_went(incident, summary.spec.wait_micros / 1e6):
                    self._queue("opened", incident.to_dict())
                    self._queue("closed", incident.to_dict())
            self._reviewed_at = max(self._reviewed_at or 0, summary.final_until or 0) or None

    def _close(self, subject: str, incidents: list[Reported], present: dict[str, Reported]) -> None:
        told = self._open[subject]
        is_its_end = [x for x in incidents if x.subject == subject and _ends_after(x, told)]
        successors = [x for x in present.values() if _carries_on(x, told)]
        if is_its_end:
            closing = is_its_end[-1].to_dict() | {"id": told["id"]}
        elif successors:
            # It is the same cause, told in another way. One of the same kind needs no new message.
            if successors[0].kind == told["kind"] and successors[0].subject not in self._open:
                self._open[successors[0].subject] = self._open.pop(subject)
                self.changes += 1
            return
        elif told["kind"] == "floor" or self._has_stayed_away(subject):
            closing = told | {"text": f"This no longer holds: {told['text']}", "end": _now_text()}
        else:
            return
        del self._open[subject]
        self._gone_since.pop(subject, None)
        self._queue("closed", closing)

    def _has_stayed_away(self, subject: str) -> bool:
        since = self._gone_since.setdefault(subject, time.monotonic())
        return time.monotonic() - since >= _GRACE_SECONDS

    def _came_and_went(self, incident: Reported, wait: float) -> bool:
        """Between two reviews, as during a stop. One that is long over is only listed."""
        start, end = incident.facts.start, incident.facts.end
        if self._reviewed_at is None or not isinstance(end, datetime):
            return False
        is_recent = order_of(end) + wait > time.time() - _LONG_OVER
        is_told = any(x["incident"]["end"] == end.isoformat() for x in self._unsent)
        return order_of(start) > self._reviewed_at and is_recent and not is_told

    def _queue(self, status: str, incident: Message) -> None:
        message = {"text": incident["text"], "status": status, "incident": incident}
        self._unsent.append(message | {"key": os.urandom(16).hex()})
        del self._unsent[:-MOST_UNSENT]
        self._last_queued = self.changes = self.changes + 1


def _start_of(told: Message) -> float:
    start = told["start"]
    return order_of(datetime.fromisoformat(start) if isinstance(start, str) else start)


def _ends_after(incident: Reported, told: Message) -> bool:
    return incident.facts.end is not None and order_of(incident.facts.end) > _start_of(told)


def _carries_on(incident: Reported, told: Message) -> bool:
    """Whether an open incident may be the one that was told, in another segment or of a score."""
    if "floor" in (incident.kind, told["kind"]) or incident.kind == "labels":
        return False
    return incident.kind == told["kind"] or told["kind"] in ("estimate", "flag_rate")


def _now_text() -> str:
    return datetime.fromtimestamp(int(time.time()), UTC).isoformat()

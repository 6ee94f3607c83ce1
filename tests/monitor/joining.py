"""Feeding the joins of the commands, and adding up what they say happened."""

from collections import Counter
from dataclasses import asdict

import numpy as np
import pyarrow as pa

from streamprc._logs.layout import Layout
from streamprc._logs.rows import Origin, Rows
from streamprc._pipeline.joins.join import Corrected, Paired, Predicted
from streamprc._pipeline.joins.opening import JoinRules, open_join, open_stored_join

SECOND = 1_000_000


def texts(values):
    return pa.array([x if x is None else str(x) for x in values], pa.string())


def instants(seconds):
    return (np.array(seconds, np.int64) * SECOND).view("M8[us]")


class Driven:
    """`truths` and `settled` have what the events said of each id and key."""

    def __init__(self, command, wait=10, path=None, *, label_times=False, times=True):
        self.rules = JoinRules(wait * SECOND, True, False, times, label_times)
        self.command, self.path = command, path and str(path)
        self.truths, self.settled, self.events = {}, {}, Counter()
        self.open()

    def open(self):
        if self.command == "report":
            self.join = open_join(self.rules)
        else:
            self.join = open_stored_join(self.rules, self.path, Layout())

    def restart(self):
        self.join.commit(None)
        self.join.close()
        self.open()

    def predict(self, rows, now=0):
        """Each is an id, a time and perhaps a key."""
        ids, times, keys = ([(*row, "k")[i] for row in rows] for i in range(3))
        batch = Rows(
            np.arange(len(rows)) + 1,
            pred=texts(ids).dictionary_encode(),
            time=instants(times) if self.rules.has_times else None,
            keys=texts(keys).dictionary_encode(),
            ids=texts(ids),
        )
        return self.take(self.join.predict(batch, now * SECOND))

    def label(self, rows, feed=0, now=0):
        """Each is an id, a truth and perhaps a time."""
        ids, truths, times = ([(*row, 0)[i] for row in rows] for i in range(3))
        batch = Rows(
            np.arange(len(rows)) + 1,
            texts(truths).dictionary_encode(),
            time=instants(times) if self.rules.has_label_times else None,
            ids=texts(ids),
            origin=Origin(f"labels{feed}"),
        )
        return self.take(self.join.label(batch, feed, now * SECOND))

    def finish(self):
        return self.take(self.join.finish())

    def take(self, events):
        for event in events:
            said = _said(event.after if isinstance(event, Corrected) else event.rows)
            self.events[type(event).__name__] += len(said)
            held = {name: self.truths.get(name, "absent") for name in said}
            assert not said.keys() & self.settled.keys()
            if isinstance(event, Predicted):
                assert set(held.values()) == {"absent"}
            elif isinstance(event, Paired):
                assert set(held.values()) == {None}
            elif isinstance(event, Corrected):
                assert held == _said(event.before)
            else:
                assert held == said
                self.settled |= said
            self.truths |= said
        return self

    @property
    def stats(self):
        return self.join.stats

    @property
    def nonzero(self):
        return {name: count for name, count in asdict(self.stats).items() if count}

    @property
    def outcome(self):
        return self.truths, self.settled, self.stats, self.join.now


def _said(rows):
    names = list(zip(rows.ids.to_pylist(), rows.keys.to_pylist(), strict=True))
    assert len(set(names)) == len(rows)
    assert rows.pred.to_pylist() == rows.ids.to_pylist()
    assert (rows.feed < 0).tolist() == rows.truth.is_null().to_pylist()
    return dict(zip(names, rows.truth.to_pylist(), strict=True))

"""The joins of `report`, `watch` and `LabelJoin` follow the same rules."""

import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamprc import Confusion, LabelJoin, Segmented
from streamprc._pipeline.joins import ids
from tests.monitor.joining import Driven

WAIT = 10
IDS = st.sampled_from([0, 1, 2, 3, "é", "an id of more than sixteen bytes"])
PREDICTIONS = st.lists(st.tuples(IDS, st.integers(0, 30), st.sampled_from("ab")), max_size=9)
LABELS = st.lists(
    st.tuples(IDS, st.sampled_from("xyz"), st.integers(0, 40)),
    max_size=10,
    unique_by=lambda label: (label[0], label[2]),
)
TINY = {
    "bulk.SPOOL_BYTES": 100,
    "bulk.PART_BYTES": 150,
    "bulk.ROWS_IN_ORDER": 3,
    "ids._ROWS_IN_CACHE": 3,
    "ids._ROWS_FOR_A_THREAD": 7,
    "store.CHUNK_ROWS": 2,
    "store.CHUNKS_AT_A_TIME": 2,
    "index.LONGEST_RUN": 6,
    "index._PAGE_ROWS": 2,
    "blocks.UNWRITTEN_BYTES": 3000,
}


@contextmanager
def sizes(tiny):
    with ExitStack() as stack:
        for name, value in TINY.items() if tiny else ():
            stack.enter_context(patch(f"streamprc._pipeline.joins.{name}", value))
        if tiny == "with few hashes":
            stack.enter_context(patch.object(ids, "_hash", by_length))
        yield


def by_length(texts):
    return np.array([len(text) for text in texts.to_pylist()], np.uint64) << np.uint64(62)


def recount(predictions, labels):
    first = {}
    for id_, t, key in predictions:
        first.setdefault((id_, key), t)
    truths, now = {}, max((t for _, t, _ in predictions), default=0)
    for (id_, key), t in first.items():
        in_time = [(at, y) for other, y, at in labels if other == id_ and at < t + WAIT]
        truths[str(id_), key] = max(in_time)[1] if in_time else None
    over = [(str(id_), key) for (id_, key), t in first.items() if t <= now - WAIT]
    return truths, {name: truths[name] for name in over}


@given(
    PREDICTIONS,
    LABELS,
    st.sampled_from([False, True, "with few hashes"]),
    st.randoms(use_true_random=False),
)
def test_a_round_of_watch_in_any_batches_equals_report(predictions, labels, tiny, random):
    with sizes(tiny), tempfile.TemporaryDirectory() as folder:
        report = Driven("report", WAIT, label_times=True)
        report.label(labels).predict(predictions[:4]).predict(predictions[4:]).finish()
        assert (report.truths, report.settled) == recount(predictions, labels)

        watch = Driven("watch", WAIT, Path(folder) / "state", label_times=True)
        queues = [(watch.predict, list(predictions)), (watch.label, labels * 2)]
        while queues := [queue for queue in queues if queue[1]]:
            give, rows = random.choice(queues)
            give(rows[: (size := random.randint(1, 5))])
            del rows[:size]
            if random.random() < 0.1:
                watch.restart()
        assert watch.finish().outcome == report.outcome
        watch.join.close()
        report.join.close()


DELAYS = st.lists(st.integers(0, WAIT - 1), unique=True, max_size=3)
LIVE_ROWS = st.tuples(st.integers(0, 6), st.text("ab", min_size=1, max_size=3), DELAYS)


@given(st.lists(LIVE_ROWS, min_size=1, max_size=10), st.data())
def test_a_label_join_a_live_watch_and_a_later_report_agree(drawn, data):
    """Some predictions come twice, or in two segments. Some labels correct others."""
    events, t = [], 0
    for id_, (gap, keys, delays) in enumerate(drawn):
        t += gap
        events += [(t, "predict", (id_, t, key)) for key in keys]
        events += [(t, "label", (id_, data.draw(st.sampled_from("xy")), t + x)) for x in delays[1:]]
        events += [(t + x, "label", (id_, "x", t + x)) for x in delays[:1]]
    events.sort(key=lambda event: event[0])
    watch, report = (Driven(command, WAIT, label_times=True) for command in ("watch", "report"))
    new = Segmented(Confusion()).copy
    with LabelJoin(new(), f"{WAIT}s", settled=new()) as join:
        for _, method, row in events:
            getattr(watch, method)([row]).finish()
            if method == "predict":
                join.predict(row[0], str(row[0]), t=row[1], key=row[2])
            else:
                join.label(*row[:2], t=row[2])
    report.label([row for _, method, row in events if method == "label"])
    report.predict([row for _, method, row in events if method == "predict"]).finish()

    assert watch.outcome == report.outcome
    assert join.stats == report.stats
    for counts, truths in (join.target, report.truths), (join.settled, report.settled):
        recounted = new()
        for (id_, key), truth in truths.items():
            if truth:
                recounted.update(key, truth, id_)
        assert counts == recounted
    watch.join.close()

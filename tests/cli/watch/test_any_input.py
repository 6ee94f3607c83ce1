"""Whatever a line holds, the monitor goes on, and can still be shown and stored."""

import json
import tempfile
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from streamprc._sources.follow import blocks
from tests.cli.watch.driving import Stepped, append

COLUMNS = ["id", "y_true", "y_pred", "p", "w", "t", "k"]
GOOD = dict(zip(COLUMNS, ["a", "1", "1", 0.5, 1, 1_700_000_000, "k"], strict=True))
ODD = [
    "",
    "NA",
    "\ud800",
    "\0",
    "1e999",
    "0,5",
    "01/02/2024",
    "0001-01-01",
    "9999-12-31",
]
VALUES = (
    st.sampled_from([*ODD, None, True, [], {}, 2**70, -(2**63), 1e-300, -6e10, 20240131])
    | st.floats()
    | st.text(max_size=4)
)
ROWS = st.dictionaries(st.sampled_from(COLUMNS), VALUES, max_size=2).map(GOOD.__or__)
OPTIONS = [
    {"weight": "w", "by": ["k", "id"], "time": "t", "window": "1h", "tz": "Asia/Tokyo"},
    {"score": "p", "threshold": 0.5, "time": "t", "every": "1d"},
    {"score": "p", "threshold": 0.5, "pos_label": "a", "window": "3", "every": "2"},
    {"id": "id", "weight": "w", "time": "t", "by": ["k"]},
]


def spelled(line, as_json):
    if isinstance(line, bytes):
        return line + b"\n"
    text = json.dumps(line) if as_json else ",".join(map(str, line.values()))
    return text.encode(errors="surrogatepass") + b"\n"


@settings(max_examples=settings.default.max_examples // 2)
@given(
    st.lists(st.lists(ROWS | ROWS | st.binary(max_size=8), max_size=4), max_size=4),
    st.sampled_from(OPTIONS),
    st.booleans(),
)
def test_no_line_stops_the_monitor(writes, options, as_json):
    with tempfile.TemporaryDirectory() as folder, patch.object(blocks, "QUOTE_SECONDS", 0):
        log, labels, state = (Path(folder, name) for name in ("log", "labels", "state"))
        options = options | ({"labels": str(labels)} if "id" in options else {})
        for path in log, labels:
            append(path, b"" if as_json else ",".join(COLUMNS) + "\n")
        watch = Stepped(log, state, **options)
        for lines in [[GOOD], *writes]:
            for path in log, labels:
                append(path, b"".join(spelled(line, as_json) for line in lines))
            assert watch.metric("source_up") == 1
        report, progress = watch.report(), watch.catch_up().health.progress
        watch.stop()
        again = Stepped(log, state, **options)
        assert (again.report(), again.catch_up().health.progress) == (report, progress)
        again.stop()

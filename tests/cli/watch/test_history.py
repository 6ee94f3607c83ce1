"""A monitor's history stops growing, and still shows what a report's does."""

from streamprc._pipeline import history, planning
from tests.cli.running import streamprc
from tests.cli.traffic import missing, traffic
from tests.cli.watch.driving import append


def followed(stepped, log, state, frame, **options):
    """In pieces, with a restart after each."""
    for first in range(0, len(frame), piece := len(frame) // 6):
        append(log, frame[first : first + piece].to_csv(index=False, header=not first))
        stepped(log, state, time="t", **options).stop()
    return stepped(log, state, time="t", **options)


def test_steps_that_lengthen_as_rows_come_end_as_a_reports_do(stepped, log, state):
    watch = followed(stepped, log, state, missing(traffic(150, 60), "hour >= 140"))
    found = streamprc("report --json --time t", log).json
    assert (watch.report(), len(found["incidents"])) == (found, 1)


def test_old_steps_are_forgotten_and_a_present_fall_is_still_placed(
    stepped, log, state, monkeypatch
):
    monkeypatch.setattr(planning, "KEPT_STEPS", 100)
    monkeypatch.setattr(history, "MOST_CELLS", 1000)
    frame = missing(traffic(300, 120), "hour >= 290 and os == 'ios'", 0.9)
    watch = followed(stepped, log, state, frame, every="1h", explain=["app", "os"])
    (incident,) = watch.report()["incidents"]
    assert incident["explanation"]["slices"][0]["where"] == {"os": "ios"}
    kept = watch.monitor._runner.snapshot().states.history.parts.values()
    assert sum(map(len, kept)) < 1500  # of 7,000 cells
    assert sum(part.totals()[0] for part in kept) == 100 * 120

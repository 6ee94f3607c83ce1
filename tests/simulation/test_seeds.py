"""A quick fixed set of seeds. `make simulate` searches for longer."""

import pytest

from streamprc._pipeline.monitor import Monitor
from streamprc._pipeline.runner import Runner
from streamprc._sources.follow.follower import FileFollower
from streamprc._sources.follow.history import History
from tests.simulation.site import simulate


@pytest.mark.parametrize("seed", range(14))
def test_no_row_is_lost_unsaid_and_the_monitor_recovers(seed):
    simulate(seed)


@pytest.mark.parametrize("seed", [*range(100, 111), 116, 137, 139, 212])
def test_rows_that_come_again_in_any_way_are_counted_once(seed):
    faults = ["move", "copy", "export again", "rotation", "stop", "kill", "new pod"]
    simulate(seed, [*faults, "redeliver", "shuffle"], episodes=1)


def scans_labels_at_every_turn(self, now):
    if "labels" in self._feeds:
        self._feeds["labels"].source.scan()
    return "labels" in self._feeds


def goes_by_age(self, entry, *_):
    known = self._cursors.get(entry.log, ())
    return entry.role < 2 and any(entry.modified <= x.record["modified"] for x in known)


@pytest.mark.parametrize(
    ("faults", "owner", "name", "mistake", "finding"),
    [
        (["flood"], Monitor, "_round_goes_on", scans_labels_at_every_turn, "starves"),
        (["rotation", "stop", "clock"], FileFollower, "_is_old", goes_by_age, "skipped"),
        (["copy", "new pod"], History, "skip_what_was_counted", lambda *_: True, "read twice"),
        (["clock"], Runner, "rewind", lambda *_: None, "rows are dropped"),
    ],
)
def test_the_simulation_finds_a_planted_mistake(monkeypatch, faults, owner, name, mistake, finding):
    monkeypatch.setattr(owner, name, mistake)

    def search():
        for seed in range(60):
            try:
                simulate(seed, faults, episodes=1)
            except AssertionError as error:
                if finding in str(error):
                    return seed
        return None

    assert search() is not None

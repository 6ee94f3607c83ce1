from datetime import datetime
from itertools import groupby
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streamprc import Confusion


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Asia/Kolkata", (3, 4)),
        ("Asia/Kathmandu", (3, 4)),
        ("Europe/Berlin", (3, 30)),
        ("Europe/Berlin", (10, 26)),
        ("Australia/Lord_Howe", (4, 6)),
        ("Australia/Lord_Howe", (10, 5)),
    ],
)
def test_hours_are_those_of_the_zones_clocks(zone, day):
    tz, m = ZoneInfo(zone), Confusion(step="15m")
    times = int(datetime(2025, *day, tzinfo=tz).timestamp()) - 4200 + 300 * np.arange(100)
    m.update_many([1] * len(times), [1] * len(times), t=times)

    def hour_of(clock):
        return clock.hour, clock.utcoffset()

    clocks = (datetime.fromtimestamp(t, tz) for t in times.tolist())
    recount = [(hour, len(list(rows))) for hour, rows in groupby(clocks, hour_of)]
    assert [(hour_of(start), step.n) for start, step in m.series("hour", tz=tz)] == recount

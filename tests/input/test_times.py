import math
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprc import Confusion, InputError, WindowError
from tests.optional import pl
from tests.support import batched, fed, run_python

MOMENT = datetime(2021, 7, 14, 0, 30, 15, 250001, UTC)
NAIVE = MOMENT.replace(tzinfo=None)
BERLIN = MOMENT.astimezone(ZoneInfo("Europe/Berlin"))


def finest():
    return Confusion(step="1us", max_ahead=None)


@pytest.mark.parametrize(
    "t",
    [
        MOMENT,
        NAIVE,
        BERLIN,
        MOMENT.astimezone(timezone(-timedelta(hours=3, seconds=7, microseconds=9))),
        MOMENT.timestamp(),
        np.float64(MOMENT.timestamp()),
        np.datetime64(NAIVE),
        np.datetime64(NAIVE, "ns") - np.timedelta64(500, "ns"),
        pd.Timestamp(BERLIN),
        pd.Timestamp(NAIVE) + pd.Timedelta(499, "ns"),
        pd.Timestamp(MOMENT) - pd.Timedelta(500, "ns"),
    ],
    ids=repr,
)
def test_every_form_of_a_time_is_the_same_microsecond(t):
    m = batched(fed(finest(), (1, 1, 1, t), (1, 1, 1, t)), [1], [1], t=[t])
    assert m.span == (MOMENT, MOMENT + timedelta(microseconds=1))


@given(st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30)))
def test_any_date_lands_on_itself(t):
    m = batched(fed(finest(), (1, 1, 1, t), (1, 1, 1, t)), [1], [1], t=np.array([t], "M8[us]"))
    assert [end.replace(tzinfo=None) - t for end in m.span] == [timedelta(0), timedelta(0, 0, 1)]


@pytest.mark.parametrize(
    "column",
    [
        np.array([NAIVE], "M8[ns]"),
        np.array([NAIVE], ">M8[us]"),
        pd.Series([BERLIN]),
        pd.DatetimeIndex([BERLIN]).as_unit("ns"),
        pd.Series([BERLIN], dtype=pd.ArrowDtype(pa.timestamp("us", "Europe/Berlin"))),
        pd.Series([MOMENT.timestamp()], dtype="Float64"),
        pa.array([BERLIN]),
        pa.chunked_array([[NAIVE]]),
    ],
    ids=lambda column: type(column).__name__,
)
def test_every_column_of_times_is_in_utc(column):
    assert batched(finest(), [1], [1], t=column).span[0] == MOMENT


def test_a_polars_column_of_times_is_in_utc():
    assert batched(finest(), [1], [1], t=pl.Series([BERLIN])).span[0] == MOMENT


@pytest.mark.parametrize("column", [list, pl.Series, pa.array, lambda c: np.array(c, "M8[D]")])
def test_a_date_is_its_midnight(column):
    m = batched(finest(), [1], [1], t=column([date(2021, 7, 14)]))
    assert m.span[0] == datetime(2021, 7, 14, tzinfo=UTC)


def test_the_machines_zone_does_not_matter():
    code = (
        "from datetime import datetime; from streamprc import Confusion; m = Confusion(step='1s')\n"
        "for _ in 'ab': m.update(1, 1, t=datetime(1970, 1, 2))\n"
        "print(*(end.timestamp() for end in m.span))"
    )
    assert run_python("-c", code, TZ="Asia/Tokyo").split() == ["86400.0", "86401.0"]


@pytest.mark.parametrize(
    "base", [0, 2**38 - 1, -(2**38), 2**53, 2**62, 8 * 10**18 - 2, -8 * 10**18]
)
def test_a_row_window_keeps_integer_offsets_exactly(base):
    offsets, truth = [base + 2, base, base + 1], list("cab")
    m = fed(Confusion(2), *zip(truth, truth, [1] * 3, offsets, strict=True))
    assert (m.classes, m.last(1).classes) == (["b", "c"], ["c"])
    assert m == batched(Confusion(2), truth, truth, t=np.array(offsets))


def test_offsets_and_fractions_sort_together():
    m = batched(Confusion(3), list("abcd"), list("abcd"), t=[2**60 + 1, 5.5, 2**60, 5])
    assert [step.classes for _, step in m.series(1)] == [["b"], ["c"], ["a"]]


@pytest.mark.parametrize("window", [None, 5, "1h"])
@pytest.mark.parametrize(
    ("t", "message"),
    [
        (math.nan, "a missing time"),
        (pd.NaT, "a missing time"),
        (np.datetime64("NaT", "s"), "a missing time"),
        (np.datetime64("NaT", "ns"), "a missing time"),
        (math.inf, "within"),
        (2**63, "within"),
        (1.7e12 + 0.5, "milliseconds"),
        (np.datetime64(2**60, "s"), "outside the years"),
        ("2021-07-14", "Unix seconds, a datetime"),
        (True, "Unix seconds, a datetime"),
        (timedelta(1), "Unix seconds, a datetime"),
    ],
    ids=str,
)
def test_what_is_no_time_is_refused(window, t, message):
    m = fed(Confusion(window), (1, 1, 1, 0))
    with pytest.raises(InputError, match=f"t is .*{message}"):
        m.update(1, 1, t=t)
    for column in [0, t], np.array([t, t]):
        with pytest.raises(InputError, match=rf"t\[[01]\] is .*{message}"):
            m.update_many([1, 1], [1, 1], t=column)
    assert m.n == 1


@pytest.mark.parametrize(
    "window",
    [
        "90m",
        "90min",
        " 1.5 h",
        "5400s",
        timedelta(minutes=90),
        pd.Timedelta("90min"),
        np.timedelta64(90, "m"),
    ],
)
def test_every_form_of_a_duration(window):
    assert Confusion(window) == Confusion("5400000ms", step="1m")


@pytest.mark.parametrize(
    ("window", "step"),
    [
        ("1h", "1m"),
        ("1m", "1s"),
        ("30s", "100ms"),
        ("1d", "15m"),
        ("7d", "1h"),
        ("90d", "1d"),
        ("5ms", "1ms"),
        ("61s", "1s"),
    ],
)
def test_the_default_step(window, step):
    assert Confusion(window) == Confusion(window, step=step)


@pytest.mark.parametrize(
    ("window", "step", "message"),
    [
        (0, None, "from 1 to"),
        (10**30, None, "from 1 to"),
        (1000.0, None, "an int for rows"),
        (True, None, "an int for rows"),
        ("1000", None, "an int for rows"),
        ("1M", None, "such as '500ms'"),
        ("0s", None, "positive"),
        (timedelta(-1), None, "positive"),
        ("9999999d", None, "past the limit"),
        ("0.1us", None, "whole microseconds"),
        ("1h", "7m", "does not divide"),
        ("1h", "2h", "does not divide"),
        ("1h", 60, "step is 60"),
        (100, "1m", "takes no step"),
    ],
)
def test_a_bad_window_is_refused(window, step, message):
    with pytest.raises(WindowError, match=message):
        Confusion(window, step=step)

import math
import time
from datetime import datetime

import pytest

from streamprc._logs import files
from streamprc._logs.formats.lines import LineReader
from streamprc._logs.values.columns import Values
from streamprc._logs.values.memory import Memory
from tests.logs.reading import column, layout, pairs, refusal, third_column
from tests.support import close

MOMENT = datetime(2024, 3, 25, 14, 30)


def times(*texts, **options):
    return column(third_column(*texts), "time", time="x", **options)


def scores(*texts, separator="\t"):
    text = third_column(*texts, separator=separator)
    return column(text, "score", pred=None, score="x", threshold=0.5)


SPELLINGS = [
    "2024-03-25T14:30:00",
    "2024-03-25 14:30",
    " 2024-03-25 14:30:00.000 ",
    "2024-03-25 14:30:00,000",
    "2024-03-25T14:30:00.000000000Z",
    "2024-03-25T16:30:00+02:00",
    "2024-03-25 09:30:00 -0500",
    "2024-03-25 14:30:00 UTC",
    "2024/3/25 14:30",
    "25.03.2024 14:30:00",
    "25/03/2024, 14:30",
    "3/25/2024 2:30 PM",
    "3/25/24 14:30",
    "25 March 2024 14:30",
    "Mar 25, 2024 2:30pm",
    "25-Mar-24 14:30",
    "Mon, 25 Mar 2024 14:30:00 GMT",
    "Mon Mar 25 2024 16:30:00 GMT+0200",
    "25/Mar/2024:15:30:00 +0100",
    "20240325T143000Z",
    "20240325143000",
    "1711377000",
    "1711377000,0",
    "1.711377e9",
    "1711377000000",
    "1711377000000000",
    "1711377000000000000",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_unambiguous_spellings_of_a_time(text):
    assert times(text) == [MOMENT]


def test_spellings_may_be_mixed_in_a_column():
    mixed = [text for text in SPELLINGS if not text.startswith(("3/", "20240325143"))]
    assert times(*mixed) == [MOMENT] * len(mixed)


def test_eight_digits_are_a_date_only_if_the_log_starts_with_one():
    assert times("20240325") == [datetime(2024, 3, 25)]
    assert times("5", "20240325")[1].year == 1970


def test_twelve_digits_are_a_date_and_a_minute():
    assert times("202403251430", "20240325143000") == [MOMENT] * 2


def test_zone_applies_only_to_times_without_one():
    texts = "2024-03-25 15:30", "2024-03-25T14:30Z", "1711377000", "25 Mar 2024 15:30"
    assert times(*texts, tz="Europe/Paris") == [MOMENT] * 4
    assert times(texts[0], "2024-07-01 12:00", "2024-10-27 02:30", tz="Europe/Paris") == [
        MOMENT,
        datetime(2024, 7, 1, 10),
        datetime(2024, 10, 27, 0, 30),  # The first of that night's two.
    ]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("01/02/2024 10:00", "'%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'"),
        ("01.02.2024", "'%d.%m.%Y' or '%m.%d.%Y'"),
        ("21/06/01", "--time-format"),
        ("13/1/24 1:00", "the day or the year may come first"),
        ("13/1/24 1:00", "--time-format '%d/%m/%y %H:%M' or '%y/%m/%d %H:%M'."),
        ("01/02/24", "'%d/%m/%y' or '%m/%d/%y' or '%y/%m/%d'."),
        ("99/1/24", "--time-format '%y/%m/%d'."),
        ("13/14/2024", "not a time"),
    ],
)
def test_day_or_month_first_is_not_guessed(text, hint):
    message = refusal(third_column(text), time="x")
    assert message.startswith(f"log, line 2: x is '{text}'")
    assert hint in message


def test_one_telling_date_settles_the_others(monkeypatch):
    assert times("01/02/2024", "13/02/2024")[0] == datetime(2024, 2, 1)
    assert times("01/02/2024", "02/13/2024")[0] == datetime(2024, 1, 2)
    monkeypatch.setattr(files, "_BLOCK", 8)
    assert times("13/02/2024", "01/03/2024")[1] == datetime(2024, 3, 1)
    assert times("02/13/2024", "01/03/2024 12:05")[1] == datetime(2024, 1, 3, 12, 5)
    assert times("02/13/2024 12:05 AM", "2/13/2024 12:05 PM") == [
        datetime(2024, 2, 13, hour, 5) for hour in (0, 12)
    ]
    assert "line 3" in refusal(third_column("13/02/2024", "02/13/2024"), time="x")


def test_time_format_settles_it():
    assert times("01/02/24", time_format="%d/%m/%y") == [datetime(2024, 2, 1)]
    message = refusal(third_column("2024-02-01"), time="x", time_format="%d/%m/%y")
    assert "does not fit --time-format" in message


@pytest.mark.parametrize(
    "text",
    ["", "soon", "14:30", "March 2024", "25 March", "2024-02-30", "25 Mar 2024 1:00 CST", "1e30"],
)
def test_what_is_no_whole_time_is_refused(text):
    assert refusal(third_column("0", text), time="x").startswith("log, line 3: x is ")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["0.5", "-1e-3", "2"], [0.5, -0.001, 2]),
        ([" 0.5 ", "", "NA", "nan"], [0.5, math.nan, math.nan, math.nan]),
        (["0,5", ",25", "1,5E-3", "\u22122"], [0.5, 0.25, 0.0015, -2]),
        (["1,234", "0,5", "1.234", "1.234,5"], [1.234, 0.5, 1234, 1234.5]),
        (["1,234", "0.5", "1.234", "1,234,567.5"], [1234, 0.5, 1.234, 1234567.5]),
        (["1 234,5", "1'000"], [1234.5, 1000]),
        (["\uff11\uff12\uff0e\uff15"], [12.5]),
        (["7%", "12,5 %"], [0.07, 0.125]),
    ],
)
def test_numbers_as_people_write_them(texts, expected):
    assert scores(*texts) == close(expected)


def test_comma_before_three_digits_is_decimal_only_among_semicolons():
    assert scores("1,234", separator=";") == [1.234]
    assert "decimals or thousands" in refusal(third_column("1,234"), weight="x")


@pytest.mark.parametrize("text", ["", "-1", "inf", "heavy", "1e-30", "1e30", "1,2,3"])
def test_unusable_weight_is_refused(text):
    assert refusal(third_column("0", text), weight="x").startswith("log, line 3: x is ")


def test_gap_markers_are_gaps_among_integers_and_classes_among_words():
    assert pairs("y_true,y_pred\nNA,1\n0,nan\n") == [(None, "1"), ("0", None)]
    assert pairs("y_true,y_pred\nNA,EU\n") == [("NA", "EU")]
    assert pairs("y_true,y_pred\nnone,none\n") == [("none", "none")]


def test_fractions_are_labels_where_the_truth_has_them_too():
    assert pairs("y_true,y_pred\n4,3.5\n4.5,4\n") == [("4", "3.5"), ("4.5", "4")]


def test_ids_match_however_they_were_written():
    text = third_column(" 7 ", "7.0", "07", "e\u0301")
    assert column(text, "ids", id=("x",)) == ["7", "7", "07", "é"]
    assert "line 3: x holds no id" in refusal(third_column("7", " "), id=("x",))


def test_every_bad_line_of_a_block_is_reported_and_the_rest_kept():
    reader = LineReader(layout(time="x"), "y_true,y_pred,x")
    block = b'1,1,5\n1,1\n1,0.5,5\n1,"1,5\n\xff,1,5\n1,1,9999-01-01\n1,1,\n0,1,6\n'
    data, undecoded = reader.decode(block, 10)
    rows, bad = Values(reader.layout, Memory(), time.time).read(
        reader.parse(data, 10, final=True).fields
    )
    assert [line for line, _ in undecoded] == [14]
    assert [line for line, _ in bad] == [11, 12, 13, 15, 16]
    assert rows.lines.tolist() == [10, 17]
    assert rows.truth.to_pylist() == ["1", "0"]


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("25.03.24 14:30 UTC", "%d.%m.%y %H:%M %Z"),
        ("25.03.24 10:30 EDT", "%d.%m.%y %H:%M %Z"),
        ("25.03.24 09:30 EST", "%d.%m.%y %H:%M %Z"),
        ("Mon Mar 25 15:30 Europe/Paris 2024", "%a %b %d %H:%M %Z %Y"),
        ("25.03.24 16:30 GMT+0200", "%d.%m.%y %H:%M %Z%z"),
        ("25.03.24 14:30 UTC", "%d.%m.%y %H:%M UTC"),
        ("2024-03-25T14:30:00Z", "%Y-%m-%dT%H:%M:%SZ"),
        ("25.03.24 16:30+02:00", "%d.%m.%y %H:%M+02:00"),
        ("25.03.24 10:30", "%d.%m.%y %H:%M"),
    ],
)
def test_zone_that_is_written_is_never_dropped(text, form):
    assert times(text, time_format=form, tz="America/New_York") == [MOMENT]


def test_abbreviation_of_a_zone_needs_the_zone():
    for tz in None, "Europe/Paris":
        message = refusal(third_column("25 9:30 CST"), time="x", time_format="%d %H:%M %Z", tz=tz)
        assert "'CST' may be one of several zones" in message


@pytest.mark.parametrize("clock", ["14:30 UTC", "2:30 PM UTC", "16:30+02:00", "14:30:00Z"])
def test_format_that_is_advised_reads_the_zone(clock):
    form = refusal(third_column(f"25/03/24 {clock}"), time="x").split("--time-format '")[1]
    assert times(f"25/03/24 {clock}", time_format=form.split("'")[0], tz="Asia/Tokyo") == [MOMENT]


def test_two_indicators_are_no_set_unless_other_rows_are_sets():
    text = '{"y_true": [1, 0], "y_pred": [0, 1]}\n'
    assert "a row of indicators" in refusal(text, multilabel=True)
    assert len(pairs(text + '{"y_true": [2], "y_pred": []}\n', multilabel=True)) == 2

import time

import pyarrow as pa
import pytest

from streamprc._logs.limits import MAX_NUMBERS
from streamprc._logs.rows import Origin
from tests.logs.reading import batches, column, notes, refusal, third_column
from tests.logs.test_json_and_parquet import parquet

BINS = {"x": (1000, 10, 0.5)}
MANY = [str(n + 0.5) for n in range(MAX_NUMBERS + 2)]


def test_bins_hold_their_lower_edge():
    text = third_column("-3", "0.5", "9.99", "10", "$1,000.00", "inf", "", "NA")
    expected = ["under 0.5", *["0.5 to under 10"] * 2, "10 to under 1000", *["1000 or more"] * 2]
    assert column(text, "keys", by=("x",), bins=BINS) == [*expected, None, None]
    assert "line 2: x is 'big', which is not a number" in refusal(
        third_column("big"), factors=("x",), bins=BINS
    )


def test_float32_meets_the_edge_that_it_was_written_as():
    data = parquet(y_true=[0, 1], x=pa.array([0.7, 0.69], pa.float32()))
    assert column(data, "keys", by=("x",), bins={"x": (0.7,)}) == ["0.7 or more", "under 0.7"]


def test_one_column_may_be_a_weight_a_segment_and_a_factor():
    text = '{"y_true": 1, "y_pred": 1, "x": 12, "app": 4.2}\n{"y_true": 1, "x": "0.25"}\n'
    (rows,) = batches(text, weight="x", by=("x",), factors=("app", "x"), bins=BINS)
    ranges = ["10 to under 1000", "under 0.5"]
    assert rows.weight.tolist() == [12, 0.25]
    assert rows.keys.to_pylist() == ranges
    assert rows.factors.to_pydict() == {"app": ["4.2", None], "x": ranges}
    assert rows.take(slice(1)).factors.num_rows == 1


@pytest.mark.parametrize("role", ["by", "factors"])
def test_too_many_numbers_need_bins(role):
    message = refusal(third_column(*MANY), **{role: ("x",)})
    assert "line 1,002" in message
    assert "--bins x=" in message


def test_whole_numbers_may_name_many_segments():
    text = third_column(*map(str, range(MAX_NUMBERS + 1)))
    assert len(set(column(text, "keys", by=("x",)))) == MAX_NUMBERS + 1
    assert "--bins" in refusal(text, factors=("x",))


def test_followed_log_loses_no_row_for_too_many_numbers():
    options = {"factors": ("x",), "latest": time.time}
    (rows,) = batches(third_column(*MANY), **options)
    assert rows.factors["x"].to_pylist() == [*MANY[:-2], "(other numbers)", "(other numbers)"]
    assert "--bins x=" in notes(third_column(*MANY), **options)[0]


def test_ids_of_several_columns_never_collide():
    parts = [("a|b", "c"), ("a", "b|c"), ("a\\", "|c"), ("a\\|", "c"), ("ab", "c"), ("a", "bc")]
    text = "y_true,y_pred,q,d\n" + "".join(f"1,1,{q},{d}\n" for q, d in parts)
    assert len(set(column(text, "ids", id=("q", "d")))) == len(parts)
    assert column(text, "ids", id=("q",)) == [q for q, _ in parts]
    assert "line 8: d holds no id" in refusal(text + "1,1,a,\n", id=("q", "d"))


def test_rows_know_what_they_were_read_from():
    assert batches(third_column("1"))[0].origin == Origin("log", "line")
    assert batches(parquet(y_true=[0, 1]))[0].origin == Origin("log", "row")

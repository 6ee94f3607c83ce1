import gzip
import io
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

from streamprc._logs import files
from tests.logs.reading import column, pairs, refusal

ROW = '{"y_true": 1, "y_pred": 0}\n'


@pytest.mark.parametrize(
    "saved",
    [
        ROW * 2,
        "\ufeff" + ROW * 2,
        "# exported today\n\n" + ROW + "  \n" + ROW.strip(),
        (ROW * 2).replace("\n", "\r\n"),
        (ROW * 2).upper(),
        ROW + '{"y_pred": "0", "extra": {"a": [1]}, "y_true": 1.0}',
        ROW + '{"y_true": 1, "y_pred": 0, "loss": NaN, "gain": -Infinity}',
    ],
)
def test_json_lines_as_programs_write_them(saved):
    assert pairs(saved) == [("1", "0")] * 2


@pytest.mark.parametrize("block", [files._BLOCK, 8])
def test_json_key_may_come_late_or_be_left_out(block, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", block)
    text = '{"y_pred": 1}\n' + ROW + '{"y_true": NaN, "y_pred": 1}\n{"y_true": 1}\n'
    assert pairs(text) == [(None, "1"), ("1", "0"), (None, "1"), ("1", None)]


def test_json_labels_stay_as_written():
    text = '{"y_true": "2024-01-01", "y_pred": 123456789012345678901234567890}\n'
    assert pairs(text) == [("2024-01-01", "123456789012345678901234567890")]


def test_json_key_that_needs_escapes_is_read():
    assert pairs('{"a\\"b": 1, "y_pred": 0}\n', truth='a"b') == [("1", "0")]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"y_true": 1, "y_pr', "not JSON"),
        ("[1, 0]", "not a JSON object"),
        ('{"y_true": [1, 2], "y_pred": 1}', "y_true is a list or an object"),
        ('{"y_true": 1, "y_pred": 0.7}', "looks like a score"),
        ('{"a": ' + "[" * 100_000, "not JSON"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_json_line_is_refused_with_its_number(line, problem):
    message = refusal(f"{ROW}\n{line}\n{ROW}")
    assert message.startswith("log, line 3: ")
    assert problem in message


@pytest.mark.parametrize("role", ["truth", "pred", "time"])
def test_key_that_no_line_has_is_a_missing_column(role):
    message = refusal(ROW * 2, **{role: "typo"})
    assert (
        f"no column 'typo'. Those present are 'y_true', 'y_pred'. Choose with --{role}" in message
    )


@pytest.mark.parametrize("text", [f"[{ROW.strip()}]", f"[\n{ROW}]"])
def test_json_array_is_read(text):
    assert pairs(text) == [("1", "0")]
    assert "this JSON array cannot be read" in refusal(text[:-1])


def parquet(**columns):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"y_pred": [1, 1]} | columns), file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        (pa.array([1, None], pa.uint8()), "1"),
        (pa.array([1.0, float("nan")]), "1"),
        (pa.array([True, None]), "True"),
        (pa.array([" cat", None]).dictionary_encode(), "cat"),
        (pa.array(["cat", ""], pa.large_string()), "cat"),
        (pa.array([b"cat", None]), "cat"),
        (pa.array([Decimal("7"), None]), "7"),
        (pa.nulls(2), None),
    ],
)
def test_parquet_labels_of_any_type(truth, expected):
    assert pairs(parquet(Y_True=truth)) == [(expected, "1"), (None, "1")]


def test_gzipped_parquet_is_read():
    assert pairs(gzip.compress(parquet(y_true=[0, 1]))) == [("0", "1"), ("1", "1")]


@pytest.mark.parametrize(
    ("stamp", "kind", "hour"),
    [
        (datetime(2024, 7, 1, 12), pa.timestamp("ns"), 10),
        (datetime(2024, 7, 1, 12, tzinfo=UTC), pa.timestamp("ms", "Asia/Tokyo"), 12),
        (date(2024, 7, 2), pa.date32(), 22),
    ],
)
def test_zone_applies_to_parquet_times_that_have_none(stamp, kind, hour):
    data = parquet(y_true=[0, 1], t=pa.array([stamp] * 2, kind))
    assert column(data, "time", time="t", tz="Europe/Paris") == [datetime(2024, 7, 1, hour)] * 2


def test_float32_score_meets_the_threshold_that_it_was_written_as():
    data = parquet(y_true=[0, 1], s=pa.array([0.7, 0.69], pa.float32()))
    assert column(data, "pred", pred=None, score="s", threshold=0.7) == ["1", "not 1"]


def test_parquet_uuid_is_the_id_that_a_csv_would_have():
    ids = [uuid.UUID(int=1), uuid.UUID(int=2**127)]
    data = parquet(y_true=[0, 1], id=pa.array([x.bytes for x in ids], pa.binary(16)))
    assert column(data, "ids", id=("id",)) == list(map(str, ids))


def test_bad_parquet_is_refused():
    assert "log, row 2: y_true is a list" in refusal(parquet(y_true=[None, [1]]))
    assert "row 2: t is empty" in refusal(parquet(y_true=[0, 1], t=[5, None]), time="t")
    assert "Those present are 'y_pred', 'label'" in refusal(parquet(label=[0, 1]))
    assert "Parquet file cannot be read" in refusal(parquet(y_true=[0, 1])[:-9])

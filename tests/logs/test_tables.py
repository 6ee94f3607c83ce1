"""Tables as pandas, MLflow, NumPy, Excel, SVM-light, a database and Kafka keep them."""

import base64
import gzip
import io
import json
import uuid
import zipfile
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from streamprc import InputError
from streamprc._logs import files
from streamprc._logs.formats import npz as npz_format
from streamprc._logs.formats import zipped
from streamprc._logs.formats.messages import fields_of_messages
from streamprc._logs.formats.tables import fields_of_batch
from streamprc._logs.values.columns import Values
from streamprc._logs.values.memory import Memory
from tests.logs.reading import column, jsonl, layout, notes, pairs, refusal
from tests.logs.test_json_and_parquet import parquet
from tests.logs.test_probabilities import npz

COLUMNS = {"y_true": ["cat", "dog", "owl"], "y_pred": ["cat", "cat", "dog"]}
FRAME = pd.DataFrame(COLUMNS)
PAIRS = list(zip(*COLUMNS.values(), strict=True))
SCORED = {"pred": None, "threshold": 0.5}


@pytest.mark.parametrize("block", [files._BLOCK, 16])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_json_as_pandas_writes_it(orient, indent, block, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", block)
    for frame in FRAME, FRAME.set_axis(["c", "a", "b"]):
        assert pairs(frame.to_json(orient=orient, indent=indent)) == PAIRS


@pytest.mark.parametrize("orient", ["split", "records"])
def test_json_as_mlflow_takes_it(orient):
    assert pairs(json.dumps({f"dataframe_{orient}": FRAME.to_dict(orient)})) == PAIRS


def test_table_is_never_one_row_of_sets():
    assert len(pairs(FRAME.to_json(), multilabel=True)) == len(FRAME)
    flags = '{"y_true": {"a": 1, "b": 0}, "y_pred": {"a": 1, "b": 1}}'
    assert pairs(flags, multilabel=True) == [('["a"]', '["a", "b"]')]


def test_one_nested_row_is_no_table():
    text = '{"gold": {"label": 1}, "out": {"label": 0}}'
    assert pairs(text, truth="gold.label", pred="out.label") == [("1", "0")]


def test_bad_table_is_refused_by_row():
    assert "row 2 of this table has 1 values" in refusal('{"columns":["a","b"],"data":[[1,1],[1]]}')
    assert "log, row 2: y_pred is '0.5'" in refusal(FRAME.assign(y_pred=[1, 0.5, 0]).to_json())
    assert "Those present are 'index', 'y_true'" in refusal(FRAME.to_json(orient="split"), pred="x")


def test_lists_of_one_length_are_a_batch():
    lines = [COLUMNS | {"k": "a", "w": [1, 2, 3]}, {"y_true": "elk", "y_pred": "elk", "w": 4}]
    text = jsonl([*lines, {"y_pred": ["cat", "dog"], "w": 5}])
    assert pairs(text) == [*PAIRS, ("elk", "elk"), (None, "cat"), (None, "dog")]
    assert column(text, "lines") == [1, 1, 1, 2, 3, 3]
    assert column(text, "weight", weight="w") == [1, 2, 3, 4, 5, 5]
    assert column(text, "keys", by=("k",)) == ["a"] * 3 + [None] * 3
    assert "read as a batch" in notes(text)[0]
    assert notes(text, multilabel=True) == []
    assert pairs(json.dumps(COLUMNS, indent=1)) == PAIRS
    assert pairs(parquet(**{name: [x] for name, x in COLUMNS.items()})) == PAIRS


def test_other_lists_get_only_advice_that_may_fit():
    assert "--multilabel" in refusal(jsonl([{"y_true": ["a"], "y_pred": ["a", "b"]}]))
    text = jsonl([{"y_true": 0, "y_pred": [0.7, 0.3]}])
    for message in refusal(text), refusal(text, score="y_pred", **SCORED):
        assert "--probs" in message
        assert "--multilabel" not in message


def capture(data, encoding="BASE64"):
    data = base64.b64encode(data).decode() if encoding == "BASE64" else data.decode()
    return {"y_true": 1, "out": {"data": data, "encoding": encoding}}


def test_capture_is_decoded_where_it_says_base64():
    records = [capture(b"1234", "CSV"), capture(b"0.25\n")]
    for data in jsonl(records), parquet(**pa.Table.from_pylist(records).to_pydict()):
        assert column(data, "score", score="out.data", **SCORED) == [1234, 0.25]
    assert pairs(jsonl([capture(b'{"top": ["cat"]}')]), pred="out.data.top[0]") == [("1", "cat")]
    assert "line 1: out.data is" in refusal(jsonl([capture(b"\xff")]), pred="out.data")


@pytest.mark.parametrize("keys", [[0, 1], ["0", "1"]])
def test_parquet_map_is_an_object(keys):
    kind = pa.map_(pa.array(keys).type, pa.float64())
    maps = pa.array([list(zip(keys, [0.75, 0.25], strict=True)), []], kind)
    data = parquet(y_true=[0, 1], p=maps, s=pa.StructArray.from_arrays([maps], ["m"]))
    for path in "p.1", "s.m.1":
        assert column(data, "score", score=path, **SCORED)[0] == 0.25
    assert "Those present are 'p.0', 'p.1'" in refusal(data, score="p[1]", **SCORED)


def test_infinite_scores_are_scores():
    for text in "y_true,s\n1,inf\n0,-Inf\n", jsonl({"y_true": 1, "s": x * np.inf} for x in (1, -1)):
        assert column(text, "pred", score="s", **SCORED) == ["1", "not 1"]


@pytest.mark.parametrize(("zone", "hour"), [(UTC, 12), (None, 17)])
def test_zone_in_a_parquet_footer_is_kept(zone, hour):
    rows = pa.table({"y_true": [1], "y_pred": [1], "t": [datetime(2024, 1, 1, 12, tzinfo=zone)]})
    pyarrow.parquet.write_table(rows, file := io.BytesIO(), use_deprecated_int96_timestamps=True)
    for by in (), ("t",):
        times = column(file.getvalue(), "time", time="t", tz="America/New_York", by=by)
        assert times == [datetime(2024, 1, 1, hour)]


def test_npz_arrays_are_columns():
    assert pairs(npz(**COLUMNS, unwanted=np.array([{}]))) == PAIRS
    data = npz(y_true=np.array([[1], [0]], ">i2"), p=np.float16([[0.25, 0.75], [1, 0]]))
    assert pairs(gzip.compress(data), score="p[1]", **SCORED) == [("1", "1"), ("0", "not 1")]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


@pytest.mark.parametrize(
    ("truth", "problem"),
    [
        (np.array([Trap()]), "holds Python objects"),
        ([1, 0], "'y_true' has 2, 'y_pred' has 1"),
        (1, "has the shape ()"),
        ([[0, 1]], "row 1: y_true is a list"),
        ([1j], "cannot be read"),
    ],
    ids=["objects", "lengths", "scalar", "matrix", "complex"],
)
def test_bad_npz_is_refused(truth, problem):
    assert problem in refusal(npz(y_true=truth, y_pred=[1]))


def workbook(*rows, sheets=1):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for _ in range(sheets - 1):
        book.create_sheet().append(["y_true", "y_pred"])
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_first_sheet_of_a_workbook_is_read():
    header = [None, "Y True", "y_pred"]
    rows = [[None, *pair] for pair in PAIRS]
    data = workbook(["Predictions, March"], [], header, rows[0], [], header, *rows[1:], sheets=2)
    assert pairs(data) == PAIRS
    assert column(data, "lines") == [4, 7, 8]
    assert notes(data) == ["Only the first sheet of the workbook, 'Sheet', is read."]
    assert pairs(workbook(*PAIRS), truth="1", pred="2", no_header=True) == PAIRS
    assert "first sheet, 'Sheet', is read, and there is no column 'x'" in refusal(data, pred="x")


def test_cells_keep_their_types():
    moment = datetime(2024, 2, 1, 10, 30)
    data = workbook(
        ["y_true", "s", "t"], [True, 1.234, moment], [0, "0,5", moment], [1, None, moment]
    )
    options = {"score": "s", "time": "t", **SCORED}
    assert column(data, "score", **options)[:2] == [1.234, 0.5]
    for form in None, "excel":
        assert column(data, "time", time_format=form, **options) == [moment] * 3


def test_day_that_has_lost_its_format_is_still_a_date():
    data = workbook(["y_true", "y_pred", "t"], [1, 1, 45323.5])
    assert column(data, "time", time="t") == [datetime(2024, 2, 1, 12)]


def test_archives_have_limits(monkeypatch):
    monkeypatch.setattr(zipped, "MAX_WORKBOOK", 1000)
    monkeypatch.setattr(npz_format, "MAX_NPZ", 100)
    for data in workbook(*PAIRS), npz(**COLUMNS):
        assert "past the limit" in refusal(data)


def test_damaged_archives_are_refused():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook")
    for data in file.getvalue(), workbook(*PAIRS)[:-30], npz(**COLUMNS).replace(b"c\0", b"x\0"):
        assert "cannot be read" in refusal(data)


@pytest.mark.parametrize("start", ["+1 qid:3 1:0.5 # a", "# Made by a tool\n#\n1 1:1e-3", "1"])
def test_svmlight_has_its_label_first(start):
    options = {"truth": "1", "pred": None, "no_header": True, "in_order": True}
    assert column(f"{start}\n-1 2:1 7:0.5\n1\n", "truth", **options) == ["1", "-1", "1"]


def from_driver(name, values, kind):
    """As ADBC gives a type that Arrow lacks."""
    return pa.ExtensionArray.from_storage(
        pa.opaque(kind, name, "PostgreSQL"), pa.array(values, kind)
    )


@pytest.mark.skipif(not hasattr(pa, "opaque"), reason="Arrow 18 brought these types")
def test_batch_from_a_database():
    ids = [uuid.UUID(int=1), uuid.UUID(int=2)]
    columns = {
        "id": from_driver("uuid", [x.bytes for x in ids], pa.binary()),
        "y_true": from_driver("numeric", ["1.00", None], pa.string()),
        "w": from_driver("numeric", ["1.234", "2"], pa.string()),
        "out": pa.array(['{"label": 1}', '{"label": 0}'], pa.json_()),
        "k": pa.array(['"FR"', "null"], pa.json_()),
    }
    wanted = layout(pred="out.label", id=("id",), weight="w", by=("k",))
    batch = pa.RecordBatch.from_pydict(columns)
    rows, bad = Values(wanted, Memory()).read(fields_of_batch(batch, wanted, [7, 8]))
    assert (rows.lines.tolist(), rows.weight.tolist(), list(bad)) == ([7, 8], [1.234, 2], [])
    assert [x.to_pylist() for x in (rows.ids, rows.truth, rows.pred, rows.keys)] == [
        list(map(str, ids)),
        ["1", None],
        ["1", "0"],
        ["FR", None],
    ]
    with pytest.raises(InputError, match="no column 'y_pred'"):
        fields_of_batch(batch, layout(), [7, 8])


def test_messages_keep_their_offsets():
    row = {"y_true": 1, "y_pred": 0}
    values = [json.dumps(row, indent=1).encode(), None, b"{", b"\xff", json.dumps(COLUMNS).encode()]
    fields = fields_of_messages(values, layout(), [0, 3, 4, 8, 9])
    rows, bad = Values(layout(), Memory()).read(fields)
    assert rows.lines.tolist() == [0, 9, 9, 9]
    assert ([line for line, _ in bad], fields.others) == ([4, 8], [3])
    assert not len(fields_of_messages([], layout(), []).lines)


def test_merged_cells_give_their_value_to_each_of_their_rows():
    rows = [("cat", "cat"), ("cat", "dog"), ("cat", "cat"), ("dog", "dog"), ("dog", "cat")]
    frame = pd.DataFrame(rows, columns=["y_true", "y_pred"])
    frame.set_index(["y_true", frame.index]).to_excel(file := io.BytesIO())
    book = openpyxl.load_workbook(file)
    assert book.active.merged_cells.ranges
    book.active.append([None, 5, "dog"])
    book.save(file := io.BytesIO())
    assert pairs(file.getvalue()) == [*rows, (None, "dog")]


@pytest.mark.parametrize("unit", ["M", "D", "h", "m", "ns"])
def test_npz_times_may_have_any_unit(unit):
    data = npz(y_true=[1], y_pred=[1], t=np.array(["2024-03"], f"M8[{unit}]"))
    assert column(data, "time", time="t") == column(
        "y_true,y_pred,t\n1,1,2024-03-01\n", "time", time="t"
    )


@pytest.mark.parametrize("delimiter", " ,;\t")
def test_header_that_numpy_writes_as_a_comment(delimiter):
    header = delimiter.join(["y_true", "y_pred"])
    np.savetxt(file := io.BytesIO(), [[1, 0], [0, 0]], "%d", delimiter, header=header)
    assert pairs(file.getvalue()) == [("1", "0"), ("0", "0")]


def test_comment_that_lists_the_columns_is_not_the_header():
    assert pairs("# y_true,y_pred\ny_pred,y_true\n0,1\n") == [("1", "0")]


def test_formula_without_a_value_is_refused_only_in_a_wanted_column():
    header = ["y_true", "y_pred", "other"]
    assert "formula in B2 has never been" in refusal(workbook(header, [1, "=A2", 0]))
    assert pairs(workbook(header, [1, None, "=A2"])) == [("1", None)]

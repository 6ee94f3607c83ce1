import bz2
import csv
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprc._logs import files
from streamprc._logs.formats import blocks
from streamprc._logs.limits import MAX_LABEL, MAX_LINE, MAX_LINES_ABOVE_HEADER
from tests.logs.reading import column, pairs, refusal

CLEAN = "id,y_true,y_pred\n1,cat,cat\n2,café,cat\n3,dog,café\n"
PAIRS = [("cat", "cat"), ("café", "cat"), ("dog", "café")]
HEADER = "id,y_true,y_pred"

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bom": "\ufeff" + CLEAN,
    "bom before a quoted name": '\ufeff"y_true",y_pred\ncat,cat\ncafé,cat\ndog,café',
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "title": 'Predictions; "March\nExported by x, on y, for z, as w\n\n' + CLEAN,
    "title that names a column": "y_true,counted\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "names in another case": CLEAN.replace(HEADER, "ID,Y_TRUE,Y Pred"),
    "another order": "y_pred,y_true\ncat,cat\ncat,café\ncafé,dog\n",
    "padded": CLEAN.replace(",", " ,\xa0 "),
    "padded quotes": 'id, "y_true" , "y_pred"\n1, "cat", cat\n"2,5", "café" ,cat\n3,dog, "café"\n',
    "all quoted": '"' + CLEAN[:-1].replace(",", '","').replace("\n", '"\n"') + '"\n',
    "blank rows": CLEAN.replace("\n", "\n\n  \n"),
    "bare separators": CLEAN.replace("\n", "\n,,\n"),
    "short rows of separators": CLEAN.replace("\n", "\n , \n"),
    "rows end in a separator": HEADER + CLEAN.removeprefix(HEADER).replace("t\n", "t,\n"),
    "header ends in a separator": CLEAN.replace(HEADER, HEADER + ",,"),
    "accents apart": CLEAN.replace("é", "e\u0301", 1),
    "files joined": CLEAN.replace("3,", f"\ufeff{HEADER}\n3,"),
    "line break in a value": CLEAN.replace("2,", '"two\n""lines"",\n",'),
    "inch mark": CLEAN.replace("2,", '2" nail,'),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture(params=[files._BLOCK, 8])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", request.param)


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them_read_as_the_clean_one(saved):
    assert pairs(saved) == PAIRS


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_another_encoding_is_read_when_named(encoding):
    assert pairs(CLEAN.encode(encoding), encoding=encoding) == PAIRS


@pytest.mark.parametrize(
    ("written", "named", "place"),
    [
        ("cp1252", "utf-8", "log, line 3: "),
        ("utf-16", "utf-8", "log, line 1: "),
        ("utf-8", "ascii", "log, line 3: "),
    ],
)
def test_wrong_encoding_names_the_flag(written, named, place):
    message = refusal(CLEAN.encode(written), encoding=named)
    assert message.startswith(place)
    assert "--encoding" in message


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("4,cat", "has 2 fields, but the header has 3"),
        ("4,cat,cat,dog", "has 4 fields, but the header has 3. Put quotes"),
        ('4,cat,"dog', "not closed"),
        ('4,cat,"dog\n5,cat,"dog"', "not closed"),
        ("4,cat,0.73", "looks like a score, not a label. Name the column with --score"),
        ('4,cat,"0,73"', "looks like a score"),
        ("4,cat,1e-05", "looks like a score"),
        ("4,cat," + "x" * (MAX_LABEL + 1), "longer than the limit"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_row_is_refused_with_its_line(row, problem, end):
    text = "Title\n\n" + CLEAN.replace("2,", '"a\nb",') + f"\n{row}\n6,cat,cat\n"
    message = refusal(text.replace("\n", end))
    assert message.startswith("log, line 9: ")
    assert problem in message


def test_quote_left_open_on_the_last_line_is_refused():
    assert "line 5: a quote" in refusal(CLEAN + '4,cat,"dog')


def test_first_of_several_bad_rows_is_named():
    assert "line 5: y_pred" in refusal(CLEAN + "4,cat,0.5\n5,cat\n")


def test_missing_column_lists_those_present():
    message = refusal("A title\nlabel;y_pred;when\n1;1;0\n", time="time")
    assert "no column 'y_true' or 'time'" in message
    assert "'label', 'y_pred', 'when'. Choose with --truth and --time" in message


def test_twice_named_column_is_refused_unless_case_tells_them_apart():
    assert "2 columns are named 'y_true'" in refusal("y_true,y_true,y_pred\n1,0,1\n")
    assert pairs("Y_TRUE,y_true,y_pred\n1,0,1\n") == [("0", "1")]


def test_row_with_other_values_but_no_labels_is_not_blank():
    assert pairs(CLEAN + "4,,\n,,\n") == [*PAIRS, (None, None)]


def test_header_is_looked_for_up_to_the_limit():
    assert pairs("note\n" * MAX_LINES_ABOVE_HEADER + CLEAN) == PAIRS
    assert "no column" in refusal("note\n" * (MAX_LINES_ABOVE_HEADER + 1) + CLEAN)


def test_line_is_read_up_to_the_limit():
    row = "x" * (MAX_LINE - len(",cat,dog")) + ",cat,dog\n"
    assert pairs(CLEAN + row) == [*PAIRS, ("cat", "dog")]
    assert "line 5: the line is longer than the limit" in refusal(CLEAN + "x" + row)


def test_open_quote_does_not_draw_in_the_whole_file(monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 100)
    monkeypatch.setattr(blocks, "MAX_LINE", 100)
    assert "line 5: a quote" in refusal(CLEAN + '4,cat,"dog\n' + "5,cat,cat\n" * 100 + '"\n')


def test_other_formats_are_not_taken_for_a_wrong_encoding():
    data, archive, feather = CLEAN.encode(), io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("log.csv", data)
    with pa.ipc.new_file(feather, pa.schema({"y_true": pa.int8()})):
        pass
    packed = bz2.compress(data), lzma.compress(data), pa.compress(data, "zstd", asbytes=True)
    for other in (*packed, archive.getvalue(), feather.getvalue(), gzip.compress(packed[0])):
        message = refusal(other)
        assert "not CSV, JSON or Parquet" in message
        assert "encoding" not in message
    assert "not CSV, JSON or Parquet" in refusal(b"\x93NUMPY\1\0")


@pytest.mark.parametrize("cut", [5, 20, -3])
def test_damaged_gzip_is_refused(cut):
    assert "gzip data is damaged" in refusal(gzip.compress(CLEAN.encode())[:cut])


@given(
    st.lists(st.tuples(*[st.text('ab" ,;\t|\né', max_size=4).map("<{}>".format)] * 3), max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 200),
)
def test_reads_what_the_csv_module_writes(rows, separator, quoting, block):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(
        [("y_true", "note", "y_pred"), *rows]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK", block)
        assert pairs(text.getvalue()) == [(truth, predicted) for truth, _, predicted in rows]


@pytest.mark.parametrize("labels", [["0", "1"], ["ab", "é", "1 "], ["a", "", "bc"], ["x"]])
def test_short_labels_are_coded_as_long_ones_are(labels):
    text = "y_true,y_pred\n" + "".join(f"{label},long\n" for label in labels * 3)
    assert column(text, "truth") == [label.strip() or None for label in labels * 3]

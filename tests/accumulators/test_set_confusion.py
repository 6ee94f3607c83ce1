import enum
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from streamprc import InputError, SetConfusion
from tests.optional import pl
from tests.support import batched, fed

TRUTH, PREDICTED = [["a", "b"], [], ["c"]], [["b", "c"], ["a"], []]
EXPECTED = fed(SetConfusion(9), *zip(map(set, TRUTH), map(set, PREDICTED), strict=True))


class Tag(enum.Enum):
    a, b, c = "a", "b", "c"


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        frozenset,
        iter,
        np.array,
        lambda row: row * 2,
        lambda row: [*map(Tag, row), *row],
        lambda row: {item: item in row for item in "abc"},
        lambda row: {item: int(item in row) for item in "abc"},
    ],
)
def test_every_form_of_a_row_is_the_same_set(form):
    def formed():
        return [form(row) for row in TRUTH], [form(row) for row in PREDICTED]

    m = fed(SetConfusion(9), *zip(*formed(), strict=True))
    assert m == batched(SetConfusion(9), *formed()) == EXPECTED
    # Now that the labels are known, the compiled path takes the rows.
    assert fed(m, *zip(*formed(), strict=True)).last(3) == EXPECTED.snapshot()


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array])
def test_columns_of_lists(column):
    assert batched(SetConfusion(9), column(TRUTH), column(PREDICTED)) == EXPECTED


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_indicator_frames_match_columns_by_name(frame):
    truth = frame({item: [item in row for row in TRUTH] for item in "abc"})
    predicted = frame({item: [int(item in row) for row in PREDICTED] for item in "cab"})
    assert batched(SetConfusion(9), truth, predicted) == EXPECTED
    assert batched(SetConfusion(9), truth, PREDICTED) == EXPECTED
    assert batched(SetConfusion(per_label=False), truth, predicted).f1() == EXPECTED.f1()


def test_a_list_is_always_labels_and_an_array_of_rows_always_indicators():
    assert batched(SetConfusion(), [[0, 1], [2]], [[1, 0], [2]]).f1() == 1
    assert batched(SetConfusion(), np.array([[0, 1]]), np.array([[1, 0]])).f1() == 0


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("abc", r"'abc', not a set. For one label, pass \{'abc'\}"),
        (3, "3, not a set"),
        (None, "a missing set"),
        ([0, 1, 0], "indicator matrix"),
        (np.array([True, True]), "indicator matrix"),
        ({1: 0.7}, "a dict maps each label to True or False"),
        ([2, "2"], "strings cannot be mixed"),
        ([None], "a missing label"),
        ([(1, 2)], "a label is a bool, an int or a str"),
    ],
)
def test_what_is_no_set_is_refused(row, message):
    m = fed(SetConfusion(), ({0, 1}, {2}))
    with pytest.raises(InputError, match=message):
        m.update(row, {1})
    with pytest.raises(InputError, match=rf"y_true\[1\].*{message}"):
        m.update_many([{1}, row], [{1}, {1}])
    assert m.n == 1


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (np.array([[1, 0.7]]), r"y_true\[0, 1\] is 0.7"),
        (np.array([[3, 7]]), "pass them as lists"),
        (np.ma.array([[1, 0]], mask=[[0, 1]]), r"y_true\[0, 1\] is None"),
        (np.array([[1, 0, 0]]), "has the column 2"),
        (np.array([[1, 0], [0, 1]]), "2 rows, but y_pred has 1"),
    ],
)
def test_a_bad_matrix_is_refused(truth, message):
    with pytest.raises(InputError, match=message):
        SetConfusion().update_many(truth, np.array([[1, 0]]))


def test_a_missing_prediction_is_an_empty_one():
    assert fed(SetConfusion(), ({"a"}, None)) == batched(SetConfusion(), [{"a"}], [[]])


def test_large_sets_agree_with_small_ones():
    m = fed(SetConfusion(), *[(set(range(100)), set(range(60, 110)))] * 2)
    assert (m.precision(), m.recall(), m.counts(105)) == (0.8, 0.4, (0, 2, 0, 0))


def test_without_labels_any_item_will_do_and_none_is_kept():
    m = SetConfusion(per_label=False)
    tracemalloc.start()
    for i in range(5000):
        m.update({(i, i + 1, "PER"), (i, i + 2, "ORG")}, [(i, i + 1, "PER")])
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 150_000
    assert (m.precision(), m.recall("samples"), m.classes) == (1, 0.5, [])
    for read in (lambda: m.f1("macro")), (lambda: m.f1(labels=[1])), (lambda: m.counts(1)):
        with pytest.raises(InputError, match="per_label=False"):
            read()
    with pytest.raises(InputError, match="as a tuple, not a list"):
        m.update([[1, 2]], [])


def test_sizes_alone_agree_between_sets_lists_and_batches():
    rows = [({1, "x", 2.5}, {"x", None}), (set(), set())]
    by_sets = fed(SetConfusion(per_label=False), *rows)
    assert by_sets == batched(SetConfusion(per_label=False), *zip(*rows, strict=True))
    assert (by_sets.precision(), by_sets.recall(), by_sets.accuracy()) == (1 / 2, 1 / 3, 1 / 2)


@pytest.mark.parametrize("window", [None, "1h"])
@pytest.mark.parametrize(
    ("rows", "never_counted"),
    [
        ([({"a"}, {"a"}, 1), ({"a", "b"}, {"b"}, 1)], ({"b"}, {"b"}, 1)),
        ([({"a"}, {"a"}, 2), ({"a", "b"}, {"b"}, 2), ({"b"}, {"b"}, 1)], ({"b"}, {"b"}, 2)),
    ],
)
def test_a_row_made_of_other_rows_parts_cannot_be_reverted(window, rows, never_counted):
    s = fed(SetConfusion(window), *((*row, 0) for row in rows))
    before = s.copy()
    with pytest.raises(InputError, match="lacks a label"):
        s.revert(*never_counted, t=0)
    assert s == before
    for row in rows:
        s.revert(*row, t=0)
    assert s.n == 0


@pytest.mark.parametrize("per_label", [True, False])
def test_an_arrow_map_column_reads_as_dicts_of_booleans(per_label):
    kind = pa.map_(pa.string(), pa.bool_())
    truth = pa.array([{"a": True, "b": False}, {"b": True}], kind)
    s = batched(SetConfusion(per_label=per_label), truth, pa.array([{"a": True}, None], kind))
    assert s == fed(SetConfusion(per_label=per_label), ({"a"}, {"a"}), ({"b"}, set()))


@pytest.mark.parametrize("row", [[True, False], np.array([False, True]), pd.Series([True, False])])
def test_a_row_of_booleans_is_refused_even_once_0_and_1_are_labels(row):
    s = fed(SetConfusion(), ([1, 0], {0, 1}))
    with pytest.raises(InputError, match="indicator"):
        s.update(row, {1})
    assert (s.n, s.f1()) == (1, 1)


def test_lists_that_mirror_a_narrow_matrix_are_refused():
    with pytest.raises(InputError, match="both as arrays"):
        SetConfusion().update_many([[1, 0], [0, 1]], np.eye(2, dtype=int))
    assert batched(SetConfusion(), [[0], [1]], np.eye(2, dtype=int)).f1() == 1


def test_the_remedies_for_a_sparse_matrix_both_work():
    matrix = sparse.csr_matrix([[1, 0, 1], [0, 1, 0]])
    with pytest.raises(InputError, match=r"toarray\(\).*tolil\(\)\.rows"):
        SetConfusion().update_many(matrix, matrix)
    assert batched(SetConfusion(), matrix.toarray(), matrix.tolil().rows).accuracy() == 1

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprc import Confusion, InputError, ScoreCurve, Segmented, SetConfusion, WindowError
from tests.optional import pl
from tests.oracle import KINDS, SHAPES, Recount, feed, is_padding
from tests.support import Clock, batched

OVERFLOW = Segmented.OVERFLOW


def keyed(by, *rows):
    for key, t in rows:
        by.update(key, 1, 1, t=t)
    return by


def sizes(by):
    return {key: view.n for key, view in by.items()}


@pytest.mark.parametrize("shape", SHAPES, ids=repr)
@pytest.mark.parametrize("kind", KINDS, ids=repr)
@given(data=st.data())
def test_each_segment_holds_its_own_rows_on_one_now(kind, shape, data):
    dealt = st.lists(st.tuples(kind.rows(st.integers(0, 30)), st.integers(0, 2)), max_size=8)
    by, models = Segmented(kind.make(shape)), [Recount(shape) for _ in range(3)]
    for deals in data.draw(st.lists(dealt, max_size=3)):
        rows, keys = [row for row, _ in deals], [key for _, key in deals]
        feed(by, rows, shape, keys, batch=data.draw(st.booleans()))
        for row, key in deals:
            for model in () if is_padding(row) else models:
                model.advance(row.t)
            models[key].add(row)
    assert list(by) == [key for key, model in enumerate(models) if model.held()]
    assert by.late == sum(model.late for model in models)
    assert by.n == sum(len(model.held()) for model in models)
    for key, view in by.items():
        kind.check(view, models[key].held())


@pytest.mark.parametrize("shape", SHAPES[:4], ids=repr)
@given(data=st.data())
def test_past_the_cap_the_total_stays_exact_and_no_placed_key_lacks_a_row(shape, data):
    kind = KINDS[0]
    by, model, owners = Segmented(kind.make(shape), max_segments=2), Recount(shape), {}
    for start in range(0, 40, 8):
        rows = data.draw(st.lists(kind.rows(st.integers(start, start + 12)), max_size=5))
        keys = [data.draw(st.integers(0, 3)) for _ in rows]
        how = data.draw(st.sampled_from(["rows", "batch", "merge"]))
        if how == "merge" and len(set(keys)) <= 2:
            by.merge(feed(Segmented(kind.make(shape), max_segments=2), rows, shape, keys))
        else:
            feed(by, rows, shape, keys, batch=how == "batch")
        for row, key in zip(rows, keys, strict=True):
            model.add(row)
            owners[id(row)] = key
        kind.check(by.total(), model.held())
        assert len(by.keys() - {OVERFLOW}) <= 2
        for key in by.keys() - {OVERFLOW}:
            kind.check(by[key], [row for row in model.held() if owners[id(row)] == key])
        assert by.copy() == by


def test_no_key_gets_a_place_until_the_overflow_is_empty():
    by = keyed(Segmented(Confusion("10s", step="1s"), 2), ("a", 0), ("b", 1), ("c", 5))
    assert sizes(by) == {"a": 1, "b": 1, OVERFLOW: 1}
    keyed(by, ("b", 9), ("a", 10))  # a's place is freed by the very row that would use it
    assert sizes(by) == {"b": 2, OVERFLOW: 2}
    assert sizes(keyed(by, ("c", 20))) == {"c": 1}


def test_the_overflow_is_visible_wherever_segments_are_shown():
    by = batched(Segmented(Confusion(), 1), list("baac"), [1, 1, 1, 1], [1, 0, 0, 0])
    assert list(by) == list(by.to_pandas().index) == ["b", OVERFLOW]
    assert by.worst("recall", 1) == [(OVERFLOW, 0)]
    assert by.below("recall", 0.7) == [OVERFLOW]
    assert "overflow" in repr(by)
    with pytest.raises(InputError, match="a key is"):
        by.update(OVERFLOW, 1, 1)


def test_a_view_outlives_its_segment():
    clock = Clock(0)
    by = keyed(Segmented(Confusion("1m", clock=clock)), ("a", None))
    view, recent = by["a"], by["a"].last("10s")
    clock.now = 30
    assert (view.n, recent.n) == (1, 0)
    clock.now = 100
    assert (view.n, len(by), by.get("a")) == (0, 0, None)
    keyed(by, ("a", None))
    assert (view.n, recent.n, view.span) == (1, 1, by.span)
    with pytest.raises(WindowError, match="read-only"):
        view.update(1, 1)


def test_revert_drain_and_reset_free_places():
    by = keyed(Segmented(Confusion("1m"), 1), ("a", 100), ("b", 100))
    by.revert("b", 1, 1, t=100)
    assert sizes(by) == sizes(by.drain()) == {"a": 1}
    assert (sizes(keyed(by, ("c", 0), ("d", 99))), by.late) == ({"d": 1}, 1)
    by.reset()
    assert sizes(keyed(by, ("c", 0))) == {"c": 1}


def test_keys_are_labels_none_or_tuples_and_sort_whatever_their_types():
    keys = [("DE", 2), None, np.int64(1), True, 1.0, "1", ("DE", None), float("nan"), ("DE", "v")]
    by = keyed(Segmented(Confusion()), *((key, None) for key in keys))
    assert by == batched(Segmented(Confusion()), keys, [1] * 9, [1] * 9)
    expected = {1: 3, "1": 1, None: 2, ("DE", 2): 1, ("DE", "v"): 1, ("DE", None): 1}
    assert list(sizes(by).items()) == list(expected.items())
    assert [1] not in by


@pytest.mark.parametrize("bad", [0.5, ["a"], ("a", ("b",)), b"x"])
def test_a_bad_key_is_refused(bad):
    by = keyed(Segmented(Confusion()), (1, None))
    with pytest.raises(InputError, match=r"key is .* a key is"):
        by.update(bad, 1, 1)
    with pytest.raises(InputError, match=r"keys\[1\] is .* a key is"):
        by.update_many([1, bad], [1, 1], [1, 1])
    assert by.n == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_rows_of_a_frame_are_tuple_keys(frame):
    keys = frame({"country": ["DE", "FR", None, "DE"], "version": [2, 2, 7, 2], "on": [True] * 4})
    by = batched(Segmented(Confusion()), keys, [1] * 4, [1] * 4)
    assert sizes(by) == {("DE", 2, 1): 2, ("FR", 2, 1): 1, (None, 7, 1): 1}


def test_segments_share_their_kind_of_label_and_of_row():
    by = keyed(Segmented(Confusion(5)), ("a", 1))
    with pytest.raises(InputError, match="cannot be mixed"):
        by.update("b", "x", "x", t=2)
    with pytest.raises(WindowError, match="without t"):
        by.update("b", 1, 1)
    assert list(by) == ["a"]


def test_the_total_of_rows_by_arrival_is_a_snapshot_of_every_segment():
    by = batched(Segmented(Confusion(2)), list("aaab"), [1, 1, 1, 1], [0, 1, 1, 0])
    assert by.total() == Confusion.from_counts(tp=2, fn=1)


@pytest.fixture
def countries():
    by = Segmented(Confusion())
    for key, tp, fn in [("good", 95, 5), ("bad", 50, 50), ("tiny", 0, 2), ("fair", 75, 25)]:
        by.update_many([key] * (tp + fn), [1] * (tp + fn), [1] * tp + [0] * fn)
    by.update_many(["quiet"] * 99, [0] * 99, [0] * 99)
    return by


def test_worst_leaves_out_undefined_and_thinly_supported_scores(countries):
    assert [key for key, _ in countries.worst("recall", 9)] == ["bad", "tiny", "fair", "good"]
    assert countries.worst("recall", 2, min_support=30) == [("bad", 0.5), ("fair", 0.75)]
    assert countries.worst("false_negative_rate", 1, min_support=30) == [("bad", 0.5)]
    assert countries.worst("precision", min_support=80) == [("good", 1)]
    assert countries.worst("f1", 9, average="micro")[-1] == ("quiet", 1)


def test_below_needs_the_whole_interval_under_the_floor(countries):
    assert countries.below("recall", 0.8) == ["bad", "tiny"]
    assert countries.below("recall", 0.8, level=0.999) == ["bad"]


def test_tables_and_rankings_suit_the_class():
    curves = batched(Segmented(ScoreCurve()), list("aabb"), [0, 1, 0, 1], [0.1, 0.9, 0.9, 0.1])
    assert curves.worst("roc_auc", 1) == [("b", 0)]
    assert curves.to_pandas().loc["a"].to_dict() == {"n": 2, "average_precision": 1, "roc_auc": 1}
    sets = batched(Segmented(SetConfusion()), ["a"], [{1, 2}], [{2}])
    assert sets.to_pandas().loc["a", "recall"] == 0.5


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Segmented(Confusion),
        lambda: Segmented(Confusion.from_counts(tp=1)),
        lambda: Segmented(Confusion(), 0),
        lambda: Segmented(Confusion()).worst("recal"),
        lambda: Segmented(Confusion()).worst("recall", -1),
        lambda: Segmented(Confusion()).below("recall", 80),
        lambda: Segmented(ScoreCurve()).below("roc_auc", 0.8),
        lambda: Segmented(Confusion()).update_many(["a"], [1, 1], [1, 1]),
    ],
)
def test_misuse_is_refused_even_with_no_rows(misuse):
    with pytest.raises(InputError):
        misuse()


def test_a_view_is_no_template_since_it_has_no_window_of_its_own():
    with pytest.raises(InputError, match="view"):
        Segmented(Confusion("1h").last("5m"))


@pytest.mark.parametrize("max_segments", [3, 100])
def test_keys_that_come_and_go_unread_give_what_reading_after_each_row_gives(max_segments):
    rng = np.random.default_rng(0)
    unread, read = (Segmented(Confusion("3s", step="1s"), max_segments) for _ in range(2))
    for step, (key, y_pred) in enumerate(rng.integers([8, 2], size=(2000, 2)).tolist()):
        for by in unread, read:
            by.update(key, 1, y_pred, t=step * 0.8)
        assert len(read) <= max_segments + 1
        if step % 97 == 0:
            assert unread == read


def test_a_ranking_or_a_table_refuses_a_score_for_each_class():
    by = Segmented(Confusion(10))
    by.update("DE", 1, 1)
    for read in by.to_pandas, by.worst, by["DE"].series(1).to_pandas:
        with pytest.raises(InputError, match="one number is needed"):
            read(average=None)


def test_an_error_rate_has_no_floor():
    with pytest.raises(InputError, match="'recall' or 'specificity'"):
        Segmented(Confusion()).below("false_negative_rate", 0.9)

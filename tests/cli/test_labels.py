import pytest

from streamprc import Confusion, Segmented, load
from streamprc._accumulators.base import core_of
from streamprc._logs.values.label_types import LabelTypes
from tests.cli.running import pairs_log, streamprc, write
from tests.support import batched


def supports(outcome):
    return {row["label"]: row["support"] for row in outcome.json["classes"]}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1,1.0 True,TRUE false,0 0.0,False", {0: 2, 1: 2}),
        ('"1,0",1 0.000000000000000000e+00,0', {0: 1, 1: 1}),
        ("7,7 -1,7 7.0,10", {-1: 1, 7: 2, 10: 0}),
        ("07,7 7,7", {"07": 1, "7": 1}),
        ("True,True maybe,1", {"1": 1, "maybe": 1}),
        ("1,1.0 0,0.0 1,error", {"0": 1, "1": 2, "error": 0}),
        ("07,7 7.0,7", {"07": 1, "7": 1}),
        ("true,false unknown,true", {"false": 0, "true": 1, "unknown": 1}),
        ("no,none", {"no": 1, "none": 0}),
    ],
)
def test_labels_are_integers_only_if_all_spell_one(tmp_path, rows, expected):
    state = tmp_path / "state"
    assert (
        supports(streamprc("report", pairs_log(tmp_path, rows), "--json --save", state)) == expected
    )
    assert load(state).classes == list(expected)


def test_label_outside_the_window_still_decides_the_type_and_the_average(tmp_path):
    log = pairs_log(tmp_path, "cat,cat 1,1 0,1")
    assert supports(streamprc("report", log, "--window 2 --json")) == {"0": 1, "1": 1}
    log = pairs_log(tmp_path, "2,2 1,1 0,1")
    assert "macro averages" in streamprc("report", log, "--window 2").words


@pytest.mark.parametrize(
    ("rows", "flags", "scope"),
    [
        ("1,1 0,1", "", "for the class 1"),
        ("1,1 -1,1", "", "for the class 1"),
        ("1,1 0,1", "--pos-label False", "for the class 0"),
        ("1,1 2,1", "", "macro averages"),
        ("a,a b,a", "--pos-label b", "for the class b"),
        ("a,a b,a", "--pos-label b --average micro", "micro averages"),
    ],
)
def test_average_is_binary_where_there_is_a_positive_label(tmp_path, rows, flags, scope):
    assert scope in streamprc("report", pairs_log(tmp_path, rows), flags).words


@pytest.mark.parametrize(
    ("rows", "flags", "expected"),
    [
        ("True,.9 FALSE,.1 0,.1", "", {0: 2, 1: 1}),
        ("1,.9 -1,.1", "", {-1: 1, 1: 1}),
        ("1,.1", "", {0: 0, 1: 1}),
        ("0,.9 1,.1", "--pos-label 0", {0: 1, 1: 1}),
        ("spam,.9 ham,.1", "--pos-label spam", {"ham": 1, "spam": 1}),
        ("a,.9 b,.1 c,.1", "--pos-label a", {"a": 1, "not a": 2}),
        ("2,.9 1,.1 0,.1", "--pos-label 2", {"2": 1, "not 2": 2}),
    ],
)
def test_score_under_the_threshold_predicts_the_other_class(tmp_path, rows, flags, expected):
    log = pairs_log(tmp_path, rows)
    outcome = streamprc("report", log, "--score y_pred --threshold 0.5 --json", flags)
    assert supports(outcome) == expected
    assert outcome.json["accuracy"] == (len(rows.split()) > 1)


@pytest.mark.parametrize(
    ("rows", "flags", "note"),
    [
        ("cat,Cat dog,dog", "", "'Cat' and 'cat' differ only in case"),
        ("1,1 1.0,1", "--by y_true", "1 and '1.0' differ only in spelling"),
        ("1,1 -1,0", "", "-1 is only ever true, and 0 only predicted"),
        ("1,1 0,-1", "", "0 is only ever true, and -1 only predicted"),
        ("1,0 -1,0", "", "-1 is only ever true, and 0 only predicted"),
        ("ok,OK. \uff4f\uff4b,ok", "", "'OK.' and 'ok' and '\uff4f\uff4b' differ only in spelling"),
        ("NA,cat cat,cat", "", "'NA' is counted as a class"),
        ("0.3,0 0.9,1", "", "look like scores"),
        ("yes,1 no,0", "", "No predicted label is ever a true one"),
        ("a,a b,a", "--pos-label A", "No row's truth is 'A'"),
        ("a,a A,a", "--by y_true", "segments 'A' and 'a' differ only in case"),
        ("1, 1,1", "", "1 row had no prediction"),
        (",1 ,0 1,1", "", "2 rows of 3 with no truth yet"),
    ],
)
def test_doubtful_labels_get_a_note(tmp_path, rows, flags, note):
    log = pairs_log(tmp_path, rows)
    assert note in streamprc("report", log, flags).words
    outcome = streamprc("report", log, "--json", flags)
    assert outcome.json["n"]
    assert note in outcome.err


def test_missing_prediction_or_score_is_a_miss(tmp_path):
    log = pairs_log(tmp_path, "1,1 1, 0,")
    for flags in ("", "--score y_pred --threshold 0.5"):
        positive = streamprc("report", log, "--json", flags).json["classes"][1]
        assert (positive["tp"], positive["fp"], positive["fn"]) == (1, 0, 1)


def test_each_key_is_typed_on_its_own():
    by = batched(Segmented(Confusion(9)), ["7", "07"], ["1", "0"], ["1", "1"])
    assert list(LabelTypes([], None, False).apply(core_of(by).state()).parts) == [7, "07"]


@pytest.mark.parametrize("positive", ["1", "1.0", "TRUE"])
@pytest.mark.parametrize(
    ("rows", "flags"),
    [
        ("1,1.0 True,error 0,0.0", ""),
        ("1,.9 True,.1 0,.1 error,.1", "--score y_pred --threshold 0.5"),
    ],
)
def test_pos_label_names_its_integer_in_any_spelling(tmp_path, rows, flags, positive):
    words = streamprc("report", pairs_log(tmp_path, rows), flags, "--pos-label", positive).words
    assert "for the class 1." in words
    assert "recall 0.5000" in words


@pytest.mark.parametrize("rows", ["[UNK],(none) (none),[UNK]", '"(0,5]","(0,5]"', "1,0 0,0"])
def test_sound_labels_get_no_note(tmp_path, rows):
    assert streamprc("report", pairs_log(tmp_path, rows), "--json").err == ""


@pytest.mark.parametrize("cell", ["[195, 196]", "['a', 'b']", "[7]", "[]", "(1, 2)", "{'a'}"])
def test_lists_as_labels_point_to_multilabel(tmp_path, cell):
    log = write(tmp_path / "log.csv", "y_true,y_pred", f'"{cell}","{cell}"')
    assert "pass --multilabel" in streamprc("report", log).words
    assert streamprc("report", log, "--multilabel --json").json["accuracy"] == 1


class TestLabelsFile:
    @pytest.fixture
    def log(self, tmp_path):
        return write(tmp_path / "log.csv", "id,y_pred", "1,1", "2,1", "3,0", "4,0", "1,0")

    def test_joins_by_id_and_reports_each_side(self, tmp_path, log):
        lines = [(3, 1), (1, "true"), (9, 0), (1, 1), (2, "null")]
        truth = write(tmp_path / "t.jsonl", *(f'{{"ID": {i}, "y_true": {y}}}' for i, y in lines))
        outcome = streamprc("report", log, "--labels", truth, "--id id --json")
        positive = outcome.json["classes"][1]
        assert (outcome.json["n"], positive["tp"], positive["fn"]) == (2, 1, 1)
        assert [outcome.json["join"][x] for x in ("matched", "pending", "unclaimed")] == [2, 2, 1]
        assert "Left out: 1 label with no prediction in the log." in outcome.json["notes"]
        assert "2 rows of 4 with no truth yet" in outcome.err
        assert "1 row of the labels had no truth" in outcome.err
        assert "1 prediction that repeated an earlier id" in outcome.err

    def test_id_with_two_truths_is_refused(self, tmp_path, log):
        truth = write(tmp_path / "t.csv", "id,y_true", "1,1", "2,0", "1,0")
        message = streamprc("report", log, "--labels", truth, "--id id").refusal
        assert "t.csv, line 4: the id '1' has the truth '0' here, but '1' above" in message

    def test_no_label_yet_leaves_every_prediction_unmatched(self, tmp_path, log):
        truth = write(tmp_path / "t.csv", "id,y_true")
        outcome = streamprc("report", log, "--labels", truth, "--id id --json")
        assert outcome.json["n"] == 0
        assert "4 rows of 4 with no truth yet" in outcome.err

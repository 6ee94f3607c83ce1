import pytest

from streamprc._logs.values.label_types import LabelTypes
from tests.logs.reading import column, notes, pairs, refusal
from tests.logs.test_tables import workbook

SCORED = {"pred": None, "score": "p", "threshold": 0.5}


def scored(*truths):
    return "y_true\tp\n" + "".join(f"{truth}\t0.9\n" for truth in truths)


@pytest.mark.parametrize("others", [[], ["true", "false"], ["0", "1"], ["T", "F"]])
def test_t_and_f_are_booleans(others):
    assert LabelTypes(["t", "f", *others], None, scored=False).classes == [0, 1]


@pytest.mark.parametrize("texts", [["0", "1", "F", "T", "a", "f", "t"], ["F", "M"]])
def test_t_and_f_are_classes_among_letters(texts):
    assert LabelTypes(texts, None, scored=False).classes == texts


@pytest.mark.parametrize("one", ["1.00E+00", "1e+00", "\uff11"])
def test_integer_as_a_spreadsheet_or_a_keyboard_spells_it(one):
    assert LabelTypes(["0", "1", one], None, scored=False).classes == [0, 1]


def test_spreadsheets_error_is_no_class():
    text = "y_true,y_pred\n1,#REF!\n"
    assert "line 2: y_pred is '#REF!', which is a spreadsheet's error" in refusal(text)
    assert pairs(text, na=("#REF!",)) == [("1", None)]


def test_last_row_that_may_hold_totals_is_noted():
    rows = [("id", "y_true", "y_pred"), ("a", "1", "1"), ("Total", "1", "1")]
    text = "".join(",".join(row) + "\n" for row in rows)
    for data in text, workbook(*rows):
        assert "The last row starts with 'Total'" in notes(data)[0]
    assert notes(text + "b,0,0") == []


def test_postgres_null_is_a_gap_among_its_booleans():
    assert pairs("y_true,y_pred\n\\N,t\nf,f\n") == [(None, "t"), ("f", "f")]


@pytest.mark.parametrize(
    ("positive", "truths"), [(None, "1010"), ("true", "1010"), ("t", "tftf"), ("f", "tftf")]
)
def test_booleans_are_spelled_as_the_positive_one(positive, truths):
    text = scored("t", "F", "1", "0")
    assert column(text, "truth", pos_label=positive, **SCORED) == list(truths)
    assert notes(text, pos_label=positive, **SCORED) == []


def test_letter_t_is_not_the_digit_one():
    assert column(scored("t", "1", "a"), "truth", pos_label="1", **SCORED) == ["t", "1", "a"]


@pytest.mark.parametrize(
    ("positive", "other"),
    [
        ("fraud", "Fraud"),
        ("fraud", "FRAUD."),
        ("fraud", "\uff46raud"),
        ("fraud", "'fraud'"),
        ("card fraud", "card_fraud"),
        (">50K", ">50K."),
        ("Y", "y"),
    ],
)
def test_another_spelling_of_the_positive_class_is_positive(positive, other):
    text = scored(other, "0")
    assert column(text, "truth", pos_label=positive, **SCORED) == [positive or "1", "0"]
    (note,) = notes(text, pos_label=positive, **SCORED)
    assert note.startswith("Counted as the positive class")


@pytest.mark.parametrize(
    ("positive", "other", "is_noted"),
    [
        ("A", "A-", True),
        ("A", "a", True),
        ("fraud", "fraud?", True),
        ("15", "1.5", True),
        ("1", "-1", False),
        (">50K", "<=50K", False),
        ("C", "C++", False),
    ],
)
def test_mark_that_may_mean_something_keeps_a_class_apart(positive, other, is_noted):
    text = scored(other)
    assert column(text, "truth", pos_label=positive, **SCORED) == [other]
    found = notes(text, pos_label=positive, **SCORED)
    assert [note[:19] for note in found] == ["Counted as negative"] * is_noted
